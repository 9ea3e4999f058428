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
  std::byte* chunk = nullptr;  // null for a read that does not keep the chunk
  Entry* entry = nullptr;      // the owner of `chunk`, to be made current
  bool* unmasked = nullptr;    // told whether the stored chunk skips no filter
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

  void start(Urgency urgency);
  // Runs it here if it was not started.
  void finish() noexcept override;
  void cancel() noexcept override { task_.cancel(); }
  [[nodiscard]] bool reads_file() const noexcept override { return staging_bytes_ > 0; }

 private:
  // How a stored chunk gets to where it is wanted.
  struct Route {
    std::byte* target = nullptr;  // null if it stays in scratch
    bool shuffled = false;        // the final shuffle is undone apart
    std::uint32_t mask = 0;
    std::size_t scratch_bytes = 0;
  };

  [[nodiscard]] Route route_of(const Step& step) const;
  void run() noexcept;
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
  std::optional<Urgency> urgency_;
  Task task_;
};

}  // namespace h5jet::cache
