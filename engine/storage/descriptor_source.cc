#include "engine/storage/descriptor_source.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <cerrno>
#include <thread>

#include "base/file_watch.h"
#include "base/fork_gate.h"
#include "base/stats.h"

namespace h5jet::engine {
namespace {

using SteadyClock = std::chrono::steady_clock;

constexpr unsigned kGenerationShift = 32;
constexpr auto kLongestWaitAtClose = std::chrono::milliseconds(500);
constexpr auto kWaitAfterHang = std::chrono::milliseconds(5);

long times_blocked() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nvcsw;
}

}  // namespace

// The scope of one request.
class DescriptorSource::Request {
 public:
  explicit Request(DescriptorSource& source) noexcept : source_(source) {
    const std::uint64_t generation = fork_generation();
    std::uint64_t seen = source_.in_flight_;
    while (!source_.in_flight_.compare_exchange_weak(
        seen, (seen >> kGenerationShift == generation ? seen : generation << kGenerationShift) + 1)) {
    }
  }
  Request(const Request&) = delete;
  Request& operator=(const Request&) = delete;
  ~Request() { --source_.in_flight_; }

 private:
  const ForkGuard::Pause pause_;
  DescriptorSource& source_;
};

bool DescriptorSource::read(std::uint64_t offset, Bytes buffer) noexcept {
  const Request request(*this);
  const std::size_t size = buffer.size();
  if (speed_->wants_probe(size)) time_one_byte(offset + size - 1);
  const SteadyClock::time_point start = SteadyClock::now();
  while (!buffer.empty()) {
    if (revoked_) return false;
    const ssize_t got = pread(descriptor_, buffer.data(), buffer.size(), static_cast<off_t>(offset));
    if (got < 0 && errno == EINTR) continue;
    if (got <= 0) return false;
    offset += got;
    buffer = buffer.subspan(got);
  }
  speed_->note_read(size, SteadyClock::now() - start);
  count(Counter::requests);
  count(Counter::bytes_fetched, size);
  return true;
}

// A local solid-state disk does. The kernel reads ahead in large pages there, which concurrent requests would prevent.
bool DescriptorSource::streams_well() const noexcept {
  struct stat status{};
  return speed_->idle_latency() < std::chrono::milliseconds(1) && fstat(descriptor_, &status) == 0 &&
         major(status.st_dev) != 0;
}

void DescriptorSource::probe(std::uint64_t offset) noexcept {
  const Request request(*this);
  if (!speed_->is_slow()) time_one_byte(offset);
}

void DescriptorSource::time_one_byte(std::uint64_t offset) noexcept {
  std::byte byte{};
  const long before = times_blocked();
  const SteadyClock::time_point start = SteadyClock::now();
  if (revoked_ || pread(descriptor_, &byte, 1, static_cast<off_t>(offset)) != 1) return;
  const std::chrono::nanoseconds time = SteadyClock::now() - start;
  if (time <= StorageSpeed::warm_time(1)) return;
  // Under a debugger or strace every system call blocks, and two were made.
  const long after = times_blocked();
  if (after - before > 2 * (times_blocked() - after)) speed_->note_blocked_probe(time);
}

bool DescriptorSource::watch(ByteRange range) noexcept {
  if (!can_watch_) can_watch_ = can_watch_mapped_pages(descriptor_);
  return *can_watch_ && watch_mapped_pages(descriptor_, range.offset, range.size);
}

std::uint32_t DescriptorSource::requests_in_flight() const noexcept {
  const std::uint64_t word = in_flight_;
  return word >> kGenerationShift == fork_generation() ? static_cast<std::uint32_t>(word) : 0;
}

void DescriptorSource::revoke() noexcept {
  if (revoked_.exchange(true) || requests_in_flight() == 0) return;
  const SteadyClock::time_point deadline =
      SteadyClock::now() + (speed_->has_hung() ? kWaitAfterHang : kLongestWaitAtClose);
  while (requests_in_flight() > 0 && SteadyClock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::microseconds(50));
  if (requests_in_flight() > 0) speed_->note_hang();
}

}  // namespace h5jet::engine
