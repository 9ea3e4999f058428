// A dataset without filters: contiguous, compact, or in plain chunks.
//
// Most are tiny, and describing one takes about as long as reading it. So this leaves every call to HDF5 until one
// looks worth serving, and only then makes the DatasetIo that reads. Writes always go native.
#pragma once

#include <memory>

#include "connector/dataset/context.h"
#include "connector/dataset/dataset_io.h"

namespace h5jet::dataset {

class UnfilteredIo final : public DatasetIo {
 public:
  // Gives null for a dataset that cannot be served.
  using MakeReader = std::shared_ptr<DatasetIo> (*)(Context& context, catalog::Dataset& dataset);

  // `chunk_elements` is 0 unless the dataset is chunked.
  UnfilteredIo(Context& context, catalog::Dataset& dataset, std::uint64_t chunk_elements, MakeReader make_reader)
      : context_(context), dataset_(dataset), chunk_elements_(chunk_elements), make_reader_(make_reader) {}

  std::optional<Reason> refusal_of(const Request& request) override;
  std::optional<Reason> transfer(const Request& request) override;
  void before_native_transfer(const Request& request, Reason reason) override;
  void invalidate() noexcept override;
  ArraySource* as_source() override;

  void before_resize(const hsize_t* /*extent*/) override { invalidate(); }
  bool closed() noexcept override;
  bool reopened() override;

 private:
  enum class State : std::uint8_t {
    kUndescribed,
    kDescribed,
    kWritten,  // HDF5's own cache is better placed, until the dataset is closed
  };

  [[nodiscard]] Reason layout_reason() const { return chunk_elements_ == 0 ? Reason::not_chunked : Reason::unfiltered; }
  bool looks_worth_describing(const Request& request);
  std::shared_ptr<DatasetIo> reader();
  std::shared_ptr<DatasetIo> reader_for(const Request& request);

  Context& context_;
  catalog::Dataset& dataset_;
  const std::uint64_t chunk_elements_;
  const MakeReader make_reader_;
  std::shared_ptr<DatasetIo> reader_;
  State state_ = State::kUndescribed;
  std::uint32_t reads_ = 0;
  bool is_large_ = false;
  std::uint64_t virtual_writes_seen_ = context_.virtual_writes();
};

}  // namespace h5jet::dataset
