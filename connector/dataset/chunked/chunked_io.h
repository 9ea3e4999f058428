// A chunked dataset with filters, which the engine serves. chunked_io.cc has opening, resizing, forking and closing,
// and chunked_transfer.cc its reads and writes.
#pragma once

#include <memory>

#include "connector/dataset/array_source.h"
#include "connector/dataset/chunked/chunk_sink.h"
#include "connector/dataset/chunked/fallback_backoff.h"
#include "connector/dataset/chunked/freshness.h"
#include "connector/dataset/chunked/recent_chunks.h"
#include "connector/describe/selection.h"
#include "engine/prefetch/prefetcher.h"

namespace h5jet::dataset {

class ChunkedIo final : public DatasetIo, private ArraySource {
 public:
  ChunkedIo(Context& context, catalog::Dataset& dataset, describe::Dataset description, const describe::Access& access,
            std::uint64_t stable_id);
  ~ChunkedIo() override;

  std::optional<Reason> refusal_of(const Request& request) override;
  std::optional<Reason> transfer(const Request& request) override;
  void before_native_transfer(const Request& request, Reason reason) override;
  void invalidate() noexcept override;
  ArraySource* as_source() override { return this; }

  [[nodiscard]] bool is_dirty() const override { return !array_.dirty().empty(); }
  void store() noexcept override;
  [[nodiscard]] std::optional<std::string> failure() const override;
  [[nodiscard]] bool has_failed() const override { return array_.dirty().failed_write().has_value(); }
  void discard() noexcept override;
  void before_fork() noexcept override;
  void after_fork_in_child() noexcept override;

  void before_resize(const hsize_t* extent) override;
  bool after_resize(const hsize_t* extent) noexcept override;
  void after_direct_write(const host::DirectWrite& write) noexcept override;
  bool closed() noexcept override;
  bool reopened() override;
  bool is_irreplaceable() noexcept override { return left_to_hdf5_ || written_directly_; }

 private:
  // A request that has passed every check.
  struct Checked {
    explicit Checked(const Request& given) : request(given) {}  // leaves the large arrays of the selections unset

    const Request& request;
    ConversionPtr conversion;
    describe::Selections selections;
  };

  std::optional<Reason> refusal_of_reads() override { return refusal_of(Direction::kRead); }
  ConversionPtr conversion_for(const Request& request) override { return conversions_.find(request); }
  [[nodiscard]] const layout::Grid& grid() const override { return description_.grid; }
  engine::Array& array() override { return array_; }
  [[nodiscard]] float w0() const override { return w0_; }
  std::optional<Reason> before_read(const layout::Plan& plan) override { return before_plan(plan); }
  void after_read(const engine::ReadTally& tally, const layout::Plan& plan, const layout::Box* box) override;
  void prefetch(const layout::Box& box) noexcept override;

  std::optional<Reason> refusal_of(Direction direction);
  std::optional<Reason> check(Checked& checked);
  std::optional<Reason> before_plan(const layout::Plan& plan);
  std::optional<Reason> run(const Checked& checked, const layout::Plan& plan, const layout::Box* box);
  std::optional<Reason> read(const Checked& checked, const layout::Plan& plan, const layout::Box* box);
  [[nodiscard]] bool may_defer() const;

  void apply_chunk_cache() noexcept;
  void move_to_hdf5_cache() noexcept;
  [[nodiscard]] bool belongs_to_parent() const;
  void notice(FileWatch::Change change) noexcept;
  [[nodiscard]] bool read_extent(layout::Coordinates& extent) const;

  Context& context_;
  const catalog::Dataset& dataset_;
  describe::Dataset description_;
  std::optional<Reason> refuses_writes_;
  Conversions conversions_;

  NativeChunks chunks_;
  Hdf5ChunkIndex index_;
  Hdf5ChunkSink sink_{chunks_, index_};
  engine::Array array_;
  engine::Prefetcher prefetcher_{array_, context_.active_strides()};

  // From the chunk cache settings, as the dataset is open now.
  std::uint64_t stock_chunks_ = 0;  // how many HDF5's own cache would hold
  float w0_ = 0;

  Freshness freshness_;
  RecentChunks recent_chunks_;  // of a SWMR reader, whose file may change between any two calls
  std::uint64_t virtual_writes_seen_ = context_.virtual_writes();
  FallbackBackoff backoff_;
  bool hdf5_has_dirty_chunks_ = false;  // perhaps, in its own cache, since a native write or a fork

  // Until a SWMR writer's first chunk has opened the index, HDF5 may evict the dataset's header, and so show readers an
  // extent whose chunks are still waiting.
  bool index_is_open_ = false;

  // Set while HDF5's own memory of the dataset differs from the file, so that only HDF5 gives stock's answers. It may
  // hold values that a lossy filter has yet to round, a stale filter mask, or chunks that a served read would make it
  // store. That lasts until the dataset is closed.
  std::optional<Reason> left_to_hdf5_;
  std::optional<layout::ChunkId> written_directly_;  // the last chunk that was, if its earlier mask is not known

  // For this object's own memory.
  cache::Reservation state_share_;
  cache::Reservation state_reservation_;
};

}  // namespace h5jet::dataset
