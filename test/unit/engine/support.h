// An array with no HDF5 behind it, and a plain model of what it should hold.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <map>
#include <optional>
#include <random>
#include <vector>

#include "base/stats.h"
#include "engine/prefetch/prefetch_queue.h"
#include "engine/read/read.h"
#include "engine/write/write_behind.h"
#include "test/unit/engine/fake_source.h"

namespace h5jet::engine::fake {

using Data = std::vector<std::byte>;

inline constexpr std::optional<Reason> kServed;

// Who reads a chunk's stored bytes: the calling thread through the index, or any thread from the byte source.
enum class Route : std::uint8_t { kIndex, kSource };
inline constexpr std::array kRoutes{Route::kIndex, Route::kSource};

struct Shape {
  std::size_t chunk_bytes = 4 * kKiB;
  Route route = Route::kSource;
  bool foreign = false;  // only the index can decode it
  ByteSource::Kind kind = ByteSource::Kind::kWarm;
};

// Shuffled and deflated chunks of four-byte elements, in a real file.
class File final : public ChunkIndex, public ChunkSink {
 public:
  explicit File(const Shape& shape);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() override = default;

  std::optional<ChunkLocation> locate(ChunkId chunk, const Upcoming& upcoming) override;
  std::optional<ChunkLocation> locate_for_prefetch(ChunkId chunk, const Upcoming& upcoming) override {
    return shape_.route == Route::kSource ? locate(chunk, upcoming) : std::nullopt;
  }
  bool read_stored(ChunkId chunk, Bytes stored, std::uint32_t& mask) override;
  bool read_decoded(ChunkId chunk, Bytes data) override;

  [[nodiscard]] std::uint64_t file_id() const noexcept override { return descriptor_; }
  bool commit(ChunkId chunk, ConstBytes data, ConstBytes encoded, bool replaces_clear_mask) noexcept override;
  bool has_room(std::size_t waiting_bytes) noexcept override { return waiting_bytes <= room; }
  [[nodiscard]] bool reuses_holes() const noexcept override { return !replaced_sizes.empty(); }
  std::size_t replaced_size(ChunkId chunk) noexcept override { return replaced_sizes[chunk]; }

  // These bypass the engine and the tallies.
  void put(ChunkId chunk, ConstBytes data);
  void put_stored(ChunkId chunk, ConstBytes stored, std::uint32_t mask = 0);
  [[nodiscard]] Data get(ChunkId chunk) const;  // empty if it is not allocated

  // In a forked child, so that it does not write over what the parent adds.
  void make_private();

  std::map<ChunkId, ChunkLocation> index;
  std::size_t locates = 0;
  std::size_t fetches = 0;
  std::size_t decodes = 0;
  std::size_t unencoded_commits = 0;
  std::vector<ChunkId> commits;
  std::vector<std::size_t> replaced_sizes;  // by chunk, for a file that reuses holes

  const std::shared_ptr<Source> source;

  std::size_t room = SIZE_MAX;
  std::size_t commits_to_fail = 0;
  bool broke_retry_order = false;  // after a failure, another chunk came next

 private:
  codec::Pipeline pipeline_;
  Shape shape_;
  int descriptor_ = source->descriptor();
  std::uint64_t end_ = 0;
  std::optional<ChunkId> failed_;
};

// Whole elements of one chunk, in bytes.
struct Span {
  ChunkId chunk = 0;
  std::size_t offset = 0;
  std::size_t length = 0;
};
using Spans = std::vector<Span>;

// Pairs spans with a buffer that holds them end to end.
class Copy final : public Scatter {
 public:
  Copy(Spans spans, std::size_t chunk_bytes);

  [[nodiscard]] std::size_t size() const override { return spans_.size(); }
  [[nodiscard]] Piece piece(std::size_t index) const override;
  void copy(std::size_t index, Share share, std::byte* chunk) const override;
  void copy_shuffled(std::size_t index, Share share, const std::byte* planes) const override;
  [[nodiscard]] std::byte* destination(std::size_t index) const override;
  [[nodiscard]] ByteRange span(std::size_t index) const override {
    return {spans_[index].offset, spans_[index].length};
  }
  [[nodiscard]] bool can_fill() const override { return fills; }
  void fill(std::size_t index) const override;
  void copy_in(std::size_t index, Share share, std::byte* chunk) const;

  mutable Data buffer;
  bool fills = true;
  mutable std::atomic<std::size_t> most_shares{0};

 private:
  // The share's bytes of the chunk, and their place in the buffer.
  [[nodiscard]] std::pair<Span, std::byte*> part(std::size_t index, Share share) const;

  Spans spans_;
  std::vector<std::size_t> starts_;
  std::size_t chunk_bytes_;
};

class Dataset {
 public:
  // Chunks 0 to `stored_chunks` - 1 are in the file at the start.
  Dataset(WriteBehind& writer, const Shape& shape, std::size_t stored_chunks, std::uint64_t name = 1);
  Dataset(const Dataset&) = delete;
  Dataset& operator=(const Dataset&) = delete;
  ~Dataset();

  // Chunks `first` to `first + count - 1`: all of each, or one element.
  [[nodiscard]] Spans whole(ChunkId first, std::size_t count = 1) const;
  [[nodiscard]] static Spans point(ChunkId first, std::size_t count = 1);
  // Up to `most` of the first `chunks` chunks.
  [[nodiscard]] Spans random_spans(std::mt19937& random, std::size_t chunks, std::size_t most) const;

  // Fails the test if the read is served and differs from the model.
  std::optional<Reason> read(const Spans& spans);
  std::optional<Reason> read(const Copy& copy, const Spans& spans);
  void expect_content(const Copy& copy, const Spans& spans);
  void prefetch(std::span<const ChunkId> chunks);
  // Writes new values. After a refusal it does as the connector does: commits, and writes to the file itself.
  std::optional<Reason> write(const Spans& spans);
  void commit() { write_behind.commit(array); }

  // As another process would.
  void rewrite_in_file(ChunkId chunk);
  [[nodiscard]] bool file_matches_model() const;

  WriteBehind& write_behind;
  File file;
  Array array;
  PrefetchQueue prefetches{array};
  std::size_t most_write_shares = 0;

 private:
  void make_up(Bytes bytes);
  [[nodiscard]] Data new_chunk() const;
  Data& expected(ChunkId chunk);

  std::map<ChunkId, Data> model_;
  std::uint32_t next_value_;
};

struct Rig {
  static constexpr unsigned kIoDepth = 16;

  explicit Rig(std::size_t budget = 16 * kMiB, unsigned threads = 2) : runtime({budget, threads, kIoDepth}) {}

  Runtime runtime;
  cache::Cache& cache = runtime.cache();
  WriteBehind write_behind{runtime};
};

// How far a counter has moved since this was made.
class Tally {
 public:
  explicit Tally(Counter counter) : counter_(counter), start_(value_of(counter)) {}
  std::uint64_t operator*() const { return value_of(counter_) - start_; }

 private:
  Counter counter_;
  std::uint64_t start_;
};

// The extremes of timing for a runtime of two threads: its one worker runs nothing, or is never behind.
class StalledWorker {
 public:
  explicit StalledWorker(Runtime& runtime);
  ~StalledWorker();

 private:
  std::atomic<int> stage_{0};
  Task task_;
};
void let_worker_catch_up(Runtime& runtime);

// This thread's calls of malloc and operator new inside the engine's reads, writes and commits.
struct Allocations {
  // Counts while it lives, or with `watch` false stops counting.
  class Scope {
   public:
    explicit Scope(bool watch = true);
    ~Scope();

   private:
    bool before_;
  };

  bool watching = false;
  std::size_t count = 0;
  std::size_t fail_at = 0;  // the value of `count` at which one fails
};
Allocations& allocations();

}  // namespace h5jet::engine::fake
