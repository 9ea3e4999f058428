// Reads of a dataset without filters, contiguous or chunked, straight from the file. It belongs to an UnfilteredIo,
// which destroys it before HDF5 changes the dataset.
#pragma once

#include "connector/dataset/array_source.h"
#include "connector/dataset/chunked/freshness.h"
#include "connector/dataset/raw/block_index.h"
#include "connector/dataset/raw/read_advisor.h"
#include "engine/prefetch/prefetcher.h"

namespace h5jet::dataset {

class RawIo final : public DatasetIo, private ArraySource {
 public:
  RawIo(Context& context, catalog::Dataset& dataset, describe::Dataset description, const describe::Access& access,
        std::uint64_t stable_id);
  ~RawIo() override;

  std::optional<Reason> refusal_of(const Request& request) override;
  std::optional<Reason> transfer(const Request& request) override;
  void before_native_transfer(const Request& /*request*/, Reason /*reason*/) override {}
  void invalidate() noexcept override { notice(FileWatch::Change::kSeen); }
  // From a serial source each small read would take a request, where HDF5 has its chunk cache.
  ArraySource* as_source() override { return is_serial() ? nullptr : this; }
  bool reopened() override;

 private:
  // A read that has passed every check.
  struct Checked {
    Checked() {}  // NOLINT(modernize-use-equals-default): leaves the large arrays of the selections unset

    ConversionPtr conversion;
    describe::Selections selections;
    bool is_faster = false;
  };

  std::optional<Reason> refusal_of_reads() override;
  ConversionPtr conversion_for(const Request& request) override { return conversions_.find(request); }
  [[nodiscard]] const layout::Grid& grid() const override { return index_.grid(); }
  engine::Array& array() override { return array_; }
  [[nodiscard]] float w0() const override { return w0_; }
  std::optional<Reason> before_read(const layout::Plan& plan) override;
  void after_read(const engine::ReadTally& tally, const layout::Plan& plan, const layout::Box* box) override;
  void prefetch(const layout::Box& box) noexcept override;

  std::optional<Reason> check(const Request& request, Checked& checked);
  bool is_faster(const describe::Selections& selections, bool converts);
  void probe(const describe::Selections& selections);
  [[nodiscard]] bool is_serial() const { return array_.source().kind() == engine::ByteSource::Kind::kSerial; }
  [[nodiscard]] Reason layout_reason() const;
  void apply_chunk_cache() noexcept;
  void notice(FileWatch::Change change) noexcept;

  Context& context_;
  const catalog::Dataset& dataset_;
  const describe::Dataset description_;
  const describe::Access access_;
  Conversions conversions_;
  NativeChunks chunks_{context_, dataset_, description_};
  BlockIndex index_;
  engine::Array array_;
  ReadAdvisor advisor_{context_.h5(), description_};
  engine::Prefetcher prefetcher_{array_, context_.active_strides()};
  Freshness freshness_;
  std::uint64_t unprobed_bytes_ = 0;
  bool was_probed_ = false;
  float w0_ = 0;
};

}  // namespace h5jet::dataset
