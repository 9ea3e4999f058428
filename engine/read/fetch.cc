#include "engine/read/fetch.h"

#include <algorithm>

#include "base/futex.h"
#include "base/stats.h"

namespace h5jet::engine {
namespace {

using namespace std::chrono_literals;
using Kind = ByteSource::Kind;

// The kernel and most network file systems would read a larger request in parts, one after another.
constexpr std::size_t kLargestSlowRequest = 128 * kKiB;
constexpr std::size_t kWidestGap = kMiB;

constexpr auto kLeastPatience = 1s;
constexpr int kPatienceInLatencies = 20;

std::chrono::nanoseconds since(std::chrono::steady_clock::time_point start) {
  return std::chrono::steady_clock::now() - start;
}

void count_wait(std::chrono::nanoseconds time) {
  count(Counter::storage_wait_microseconds, std::chrono::round<std::chrono::microseconds>(time).count());
}

}  // namespace

Fetch::Fetch(Runtime& runtime, std::shared_ptr<ByteSource> source, std::size_t free_gap)
    : runtime_(runtime),
      source_(std::move(source)),
      kind_(source_->is_slow() && runtime.io_depth() == 1 ? Kind::kWarm : source_->kind()),
      free_gap_(free_gap) {}

std::optional<std::size_t> Fetch::add(ByteRange range) {
  assert(!begun_ && range.size > 0);
  const std::size_t largest = kind_ == Kind::kSlow ? kLargestSlowRequest : SIZE_MAX;
  const std::size_t widest_gap = kind_ == Kind::kWarm ? 0 : std::min(std::max(free_gap_, range.size), kWidestGap);
  const ByteRange last = requests_.empty() ? ByteRange{} : requests_.back().range;
  const bool merges = last.size > 0 && range.offset >= last.end() && range.offset - last.end() <= widest_gap &&
                      range.offset - last.offset < largest;
  const std::size_t gap = merges ? range.offset - last.end() : 0;

  const std::size_t most_requests = requests_.size() + 1 + (range.size / largest);
  const std::size_t need = cache::BufferPool::footprint(cache::BufferPool::rounded(size_ + gap + range.size)) +
                           (2 * most_requests * sizeof(Request));
  if (need > reservation_.bytes() && !runtime_.cache().reserve(reservation_, need - reservation_.bytes())) return {};
  if (most_requests > requests_.capacity()) requests_.reserve(2 * most_requests);

  const std::size_t position = size_ + gap;
  Request rest{.range = range, .position = position};
  if (merges) {
    rest = {.range = {.offset = last.offset, .size = range.end() - last.offset}, .position = requests_.back().position};
    requests_.pop_back();
  }
  while (rest.range.size > 0) {
    const std::size_t part = std::min(rest.range.size, largest);
    requests_.push_back({.range = {.offset = rest.range.offset, .size = part}, .position = rest.position});
    rest = {.range = {.offset = rest.range.offset + part, .size = rest.range.size - part},
            .position = rest.position + part};
  }
  size_ = position + range.size;
  gap_bytes_ += gap;
  return position;
}

void Fetch::begin() noexcept {
  begun_ = true;
  if (requests_.empty()) return;
  buffer_ = runtime_.cache().buffers().allocate(cache::BufferPool::rounded(size_));
  failed_ = !buffer_;
  unfinished_ = requests_.size();
}

void Fetch::start(Priority priority, std::function<void()> then) {
  assert(!begun_ && kind_ != Kind::kSerial);
  then_ = std::move(then);
  is_prefetch_ = priority != Priority::kNow;
  begin();
  if (requests_.empty()) {
    then_();
    return;
  }
  const bool is_slow = kind_ == Kind::kSlow;
  submit(is_slow ? runtime_.io_workers() : runtime_.cpu_workers(), is_prefetch_ ? Priority::kFetch : Priority::kNow,
         is_slow ? requests_.size() : 1);
}

void Fetch::submit(Workers& workers, Priority priority, std::size_t helpers) noexcept {
  is_shared_ = true;
  const auto help = [weak = weak_from_this()] {
    const std::shared_ptr<Fetch> fetch = weak.lock();
    while (fetch && fetch->make_next_request()) {
    }
  };
  try {
    for (std::size_t i = 0; i < std::min<std::size_t>(helpers, workers.threads()); ++i)
      workers.submit(priority, std::make_shared<Job>(help));
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the owner makes the requests
  }
}

// False if none was left.
bool Fetch::make_next_request() noexcept {
  std::uint32_t claimed = next_;
  do {
    if (claimed >= requests_.size()) return false;
  } while (!next_.compare_exchange_weak(claimed, claimed + 1));
  const auto& [range, position] = requests_[claimed];
  if (failed_ || !source_->read(range.offset, buffer_.bytes().subspan(position, range.size))) {
    failed_ = true;
  } else if (is_prefetch_) {
    count(Counter::bytes_fetched_unused, range.size);  // until the program uses the chunks
  } else if (claimed == 0 && gap_bytes_ > 0) {
    count(Counter::bytes_fetched_unused, gap_bytes_);
  }
  end_requests(1);
  return true;
}

void Fetch::end_requests(std::uint32_t number) noexcept {
  if (number == 0 || unfinished_.fetch_sub(number) != number) return;
  if (has_waiter_) futex_wake(unfinished_);
  if (then_) then_();
}

bool Fetch::finish() noexcept {
  const bool was_started = begun_;
  if (was_started && generation_ != fork_generation()) return succeeded();  // its workers stayed in the parent
  if (was_started && failed_) return false;
  if (!was_started) begin();
  const auto start = std::chrono::steady_clock::now();
  do {
    // The source may turn out to be slow half way.
    if (!is_shared_ && source_->is_slow() && next_ + 1 < requests_.size())
      submit(runtime_.io_workers(), Priority::kNow, requests_.size() - next_ - 1);
  } while (make_next_request());
  if (source_->kind() != Kind::kWarm) count_wait(since(start));
  if (unfinished_ == 0) return succeeded();

  // A call waits for its own requests as long as it would on stock.
  const auto patience = kLeastPatience + (kPatienceInLatencies * source_->latency());
  return wait(is_prefetch_ ? std::optional(patience) : std::nullopt, was_started) && succeeded();
}

// False if the time ran out.
bool Fetch::wait(std::optional<std::chrono::nanoseconds> patience, bool helps) noexcept {
  const auto start = std::chrono::steady_clock::now();
  has_waiter_ = true;
  for (std::uint32_t left = unfinished_; left > 0; left = unfinished_) {
    if (helps && runtime_.cpu_workers().help(Priority::kNow)) continue;
    const std::chrono::nanoseconds waited = since(start);
    if (patience && waited > *patience) return false;
    const ForkGuard::Pause pause;
    // It wakes now and then to look for jobs.
    futex_wait(unfinished_, left, std::clamp<std::chrono::nanoseconds>(waited / 8, 200us, 50ms));
    count_wait(since(start) - waited);
  }
  return true;
}

void Fetch::cancel() noexcept {
  if (!begun_ || generation_ != fork_generation()) return;
  failed_ = true;
  const auto all = static_cast<std::uint32_t>(requests_.size());
  end_requests(all - next_.exchange(all));
  if (unfinished_ == 0) release();
}

void Fetch::settle() noexcept {
  if (unfinished_ > 0 && kind_ == Kind::kWarm && generation_ == fork_generation()) wait(kLeastPatience, false);
  if (unfinished_ > 0) return;
  release();
  reservation_ = {};
}

}  // namespace h5jet::engine
