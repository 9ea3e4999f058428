// Chunks that one task loads and copies: enough of them to be worth a task, and neighbours in one file read.
#pragma once

#include <cstdint>
#include <vector>

#include "cache/array.h"
#include "cache/transfer.h"

namespace h5jet::cache {

// Where a chunk's bytes come from.
enum class Origin : std::uint8_t { kMemory, kFill, kStored };

struct Step {
  std::size_t piece = 0;
  std::size_t copy_bytes = 0;
  Origin origin = Origin::kMemory;
  std::byte* chunk = nullptr;          // null for a read that does not keep the chunk
  Entry* entry = nullptr;              // the owner of `chunk`, to be made current
  bool* unmasked = nullptr;            // told whether the stored chunk skips no filter
  std::optional<codec::Digest> known;  // without an entry: of the stored bytes that `chunk` was decoded from
  StoredChunk stored;
  Buffer fetched;
  bool done = false;
};

// A step that loads part of a read or of a write then copies its piece; with neither, it only loads.
struct Purpose {
  const Reading* reading = nullptr;
  const Writing* writing = nullptr;
};

// How much work, in bytes decoded, is worth waking a thread for.
inline constexpr std::size_t kTaskBytes = 128 * kKiB;

// Copies a piece, on several threads if it is large.
void copy_piece(Workers& workers, const Purpose& purpose, std::size_t piece, std::size_t bytes, std::byte* chunk);

class Batch final : public Loading {
 public:
  enum class Added : std::uint8_t { kYes, kNoRoom, kUnreadable };

  Batch(Cache& cache, const Array& array, Purpose purpose);

  // Reserves what the step needs, and fetches its stored bytes if a worker cannot.
  Added add(Step step, Storage& storage, ChunkId chunk);

  [[nodiscard]] const std::vector<Step>& steps() const { return steps_; }
  [[nodiscard]] bool full() const { return cost_ >= kTaskBytes; }
  [[nodiscard]] std::size_t reserved_bytes() const { return reservation_.bytes(); }

  // For a call that waits: one job reads the file and decodes.
  void start();
  // For a prefetch: only a worker reads the file, so that no call waits for bytes that it did not ask for. Any thread
  // may then decode them.
  void start_in_background();
  // Runs here what no worker has begun.
  void finish() noexcept override;
  void cancel() noexcept override;

 private:
  // How a stored chunk gets to where it is wanted.
  struct Route {
    std::byte* target = nullptr;  // null if it stays in scratch
    bool shuffled = false;        // the final shuffle is undone apart
    std::uint32_t mask = 0;
    std::size_t scratch_bytes = 0;
  };

  [[nodiscard]] Route route_of(const Step& step) const;
  void fetch() noexcept;
  void decode_all() noexcept;
  bool read_files(Bytes staging) noexcept;
  bool load(Step& step, ConstBytes stored, Bytes scratch) noexcept;
  bool decode(const Step& step, ConstBytes stored, Bytes scratch) noexcept;

  Cache& cache_;
  const std::shared_ptr<const Format> format_;
  const std::uint64_t epoch_;
  const Purpose purpose_;

  Reservation reservation_;
  std::vector<Step> steps_;
  std::size_t cost_ = 0;
  std::size_t staging_bytes_ = 0;
  std::size_t scratch_bytes_ = 0;
  std::size_t fetched_bytes_ = 0;
  Buffer staging_;  // the stored bytes that `fetch` has read, end to end
  bool fetched_ = false;
  Task decoding_;
  Task fetching_;  // after the job that it submits, so that it stops first
};

}  // namespace h5jet::cache
