// Takes some chunks of one array through the stages of fetch, decode and copy: enough of them to be worth a task.
// Reads, partial writes and prefetches all load their chunks this way.
#pragma once

#include <atomic>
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
  LoadJob(const LoadJob&) = delete;
  LoadJob& operator=(const LoadJob&) = delete;
  ~LoadJob() override;

  // Reserves what the step needs. If only the index can give the chunk's stored bytes, it reads them now.
  Added add(const Step& step, ChunkIndex& index);

  [[nodiscard]] bool empty() const { return steps_.empty(); }
  [[nodiscard]] bool full() const;
  [[nodiscard]] std::size_t reserved_bytes() const {
    return reservation_.bytes() + (fetch_ ? fetch_->reserved_bytes() : 0);
  }

  // kWarm if it has nothing to fetch.
  [[nodiscard]] ByteSource::Kind kind() const { return fetch_ ? fetch_->kind() : ByteSource::Kind::kWarm; }
  [[nodiscard]] std::size_t requests() const { return fetch_ ? fetch_->requests() : 0; }
  [[nodiscard]] std::size_t fetched_bytes() const { return fetch_ ? fetch_->size() : 0; }

  // For a call that is waiting. A serial source is read here, and false means that this failed.
  bool start();
  // For a prefetch. Only a worker then reads the file, so that no call waits for bytes that it did not ask for.
  void start_in_background() { start_apart(Priority::kLater); }

  // Runs here whatever no worker has begun, and waits for the rest.
  void finish() noexcept override;
  [[nodiscard]] bool is_slow() const noexcept override {
    return kind() == ByteSource::Kind::kSlow && !fetch_->succeeded();
  }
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
  [[nodiscard]] std::size_t lanes() const;
  void start_apart(Priority priority);
  void decode_and_copy() noexcept;
  void do_steps() noexcept;
  bool load(const PreparedStep& step, const ChunkLocation& location, Bytes scratch) noexcept;
  void fill(const Step& step) const noexcept;

  Runtime& runtime_;
  const std::shared_ptr<const Format> format_;
  const cache::Epoch epoch_;
  const std::shared_ptr<ByteSource>& source_;  // the array's, used only while steps are added

  cache::Reservation reservation_;
  std::vector<PreparedStep> steps_;
  std::shared_ptr<Fetch> fetch_;  // null until a step needs it
  std::size_t fetched_chunks_ = 0;
  std::size_t cost_ = 0;  // in bytes decoded
  std::size_t scratch_bytes_ = 0;
  std::size_t from_index_bytes_ = 0;
  std::atomic<std::size_t> next_step_{0};
  std::atomic<std::size_t> done_{0};
  Priority priority_ = Priority::kNow;
  bool fetches_apart_ = false;  // from the task that decodes
  Task decoding_;
};

}  // namespace h5jet::engine
