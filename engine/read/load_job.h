// Takes some chunks of one array through the stages of fetch, decode and copy: enough of them to be worth a task.
// Reads, partial writes and prefetches all load their chunks this way.
#pragma once

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "engine/array.h"
#include "engine/read/decode.h"
#include "engine/read/fetch.h"
#include "engine/runtime.h"

namespace h5jet::engine {

// What to do for one chunk.
struct Step {
  // Where its elements come from.
  struct InMemory {};  // they are in the target already
  struct FillValue {};
  using Origin = std::variant<InMemory, FillValue, ChunkLocation>;

  // Where they go: a clean entry, the content of a dirty chunk, or straight to the program.
  using Target = std::variant<cache::Entry*, cache::Content*, UncachedPiece>;

  ChunkId chunk = 0;
  Origin origin;
  Target target;
  std::optional<PieceCopy> then_copy;  // between the program and a target that is kept
  bool joins_previous = false;         // it writes to the same cache lines, so one thread should do both
};

class LoadJob final : public cache::PendingLoad {
 public:
  enum class Added : std::uint8_t { kYes, kNoRoom, kUnreadable };

  LoadJob(Runtime& runtime, const Array& array);

  // Reserves what the step needs. If only the index can give the chunk's stored bytes, it reads them now.
  Added add(const Step& step, ChunkIndex& index);

  [[nodiscard]] bool empty() const { return steps_.empty(); }
  [[nodiscard]] bool full() const { return cost_ >= kTaskBytes; }
  [[nodiscard]] std::size_t reserved_bytes() const { return reservation_.bytes(); }

  // For a call that is waiting.
  void start() { start(Priority::kNow); }
  // For a prefetch. Only a worker then reads the file, so that no call waits for bytes that it did not ask for.
  void start_in_background() { start(Priority::kLater); }

  // Runs here whatever no worker has begun, and waits for the rest.
  void finish() noexcept override;
  void cancel() noexcept override;

  // After `finish`: whether every step was done.
  [[nodiscard]] bool succeeded() const { return done_ == steps_.size(); }

 private:
  struct PreparedStep : Step {
    std::size_t position = 0;  // of its stored bytes in `fetch_`, or
    cache::Buffer from_index;  // the bytes themselves
  };

  [[nodiscard]] Decoder decoder() const { return {*format_, runtime_.cpu_workers()}; }
  Added read_from_index(PreparedStep& step, ChunkLocation& location, ChunkIndex& index);
  void start(Priority priority);
  void decode_and_copy() noexcept;
  bool load(const PreparedStep& step, const ChunkLocation& location, Bytes scratch) noexcept;
  void fill(const Step& step) const noexcept;

  Runtime& runtime_;
  const std::shared_ptr<const Format> format_;
  const cache::Epoch epoch_;

  cache::Reservation reservation_;
  std::vector<PreparedStep> steps_;
  Fetch fetch_;
  std::size_t cost_ = 0;  // in bytes decoded
  std::size_t scratch_bytes_ = 0;
  std::size_t from_index_bytes_ = 0;
  std::size_t done_ = 0;
  Priority priority_ = Priority::kNow;
  Task decoding_;
  Task fetching_;  // after the task that it submits, so that it stops first
};

}  // namespace h5jet::engine
