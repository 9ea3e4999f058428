// The fetch stage: reads some ranges of a ByteSource into one buffer, with near ones merged and large ones split.
//
// Each request is made by whichever thread claims it first. One may hang, so a Fetch owns all that a request touches,
// and its owner can leave it behind. Hold it by a shared pointer.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "engine/runtime.h"
#include "engine/storage/byte_source.h"

namespace h5jet::engine {

class Fetch : public std::enable_shared_from_this<Fetch> {
 public:
  // Unless the source is warm, ranges that are at most `free_gap` apart are merged, as are those with a gap no larger
  // than the later range.
  Fetch(Runtime& runtime, std::shared_ptr<ByteSource> source, std::size_t free_gap);

  // That of the source when this was made.
  [[nodiscard]] ByteSource::Kind kind() const { return kind_; }
  [[nodiscard]] std::size_t requests() const { return requests_.size(); }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t reserved_bytes() const { return reservation_.bytes(); }

  // Reserves room for the range, and gives its position among the fetched bytes. Empty if there is no room.
  std::optional<std::size_t> add(ByteRange range);

  // Leaves the requests to workers. The last to finish calls `then`. Any other priority than kNow is a prefetch's.
  void start(Priority priority, std::function<void()> then);

  // Makes here the requests that nobody has begun, and waits for the others. Meanwhile it runs jobs for calls that
  // wait. False if any failed, or if one of a prefetch's seems to hang.
  bool finish() noexcept;

  // Makes no more requests, and does not wait for those that have begun.
  void cancel() noexcept;
  // For a warm source: gives those a moment to end, so that the budget does not depend on their timing.
  void settle() noexcept;

  // After a successful `finish`, or in `then`.
  [[nodiscard]] bool succeeded() const { return unfinished_ == 0 && !failed_; }
  [[nodiscard]] ConstBytes bytes(std::size_t position, std::size_t size) const {
    return buffer_.bytes().subspan(position, size);
  }
  void release() noexcept {
    if (!released_.exchange(true)) buffer_ = {};
  }

 private:
  struct Request {
    ByteRange range;
    std::size_t position = 0;
  };

  void begin() noexcept;
  void submit(Workers& workers, Priority priority, std::size_t helpers) noexcept;
  bool make_next_request() noexcept;
  void end_requests(std::uint32_t number) noexcept;
  bool wait(std::optional<std::chrono::nanoseconds> patience, bool helps) noexcept;

  Runtime& runtime_;
  const std::shared_ptr<ByteSource> source_;
  const ByteSource::Kind kind_;
  const std::size_t free_gap_;
  const std::uint32_t generation_ = fork_generation();

  std::vector<Request> requests_;
  std::size_t size_ = 0;
  std::size_t gap_bytes_ = 0;
  cache::Reservation reservation_;
  cache::Buffer buffer_;

  // Set before any other thread sees this object.
  bool begun_ = false;
  bool is_shared_ = false;
  bool is_prefetch_ = false;
  std::function<void()> then_;

  std::atomic<std::uint32_t> next_{0};  // the first request that is not claimed
  std::atomic<std::uint32_t> unfinished_{0};
  std::atomic<bool> failed_{false};
  std::atomic<bool> released_{false};
  std::atomic<bool> has_waiter_{false};
};

}  // namespace h5jet::engine
