// A preloaded library that fails a process's own file reads, writes and allocations on request, and delays its reads.
// harness/faults.py drives it.
#include <link.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstdint>
#include <cstring>

#define EXPORT extern "C" __attribute__((visibility("default")))

extern "C" void* __libc_malloc(size_t);
extern "C" void* __libc_calloc(size_t, size_t);
extern "C" void* __libc_memalign(size_t, size_t);

namespace {

// Of the calls since it was set, numbers `first` to `last` fail.
struct Fault {
  void set(long first_call, long last_call) {
    calls = 0;
    first = first_call;
    last = last_call;
  }
  bool is_due() {
    const long call = calls++;
    return call >= first && call <= last;
  }

  std::atomic<long> calls{0};
  std::atomic<long> first{0};
  std::atomic<long> last{-1};
};

struct Range {
  std::uintptr_t start;
  std::uintptr_t size;
  size_t fewest_bytes;
};

constexpr size_t kPage = 4096;
constexpr int kShortRead = 0;
constexpr int kHang = -1;

Fault read_fault;
std::atomic<int> read_error{0};
std::atomic<bool> spares_main_thread{false};
std::atomic<long> read_delay{0};                   // in microseconds
std::array<std::atomic<long>, 1 << 18U> arrivals;  // of pages, by a hash
std::atomic<long> slow_bytes{0};
std::atomic<long> requests_of_main_thread{0};
std::atomic<long> reads_in_flight{0};
std::atomic<long> most_in_flight{0};

Fault write_fault;
Fault allocation_fault;
int write_error = 0;
bool spares_overwrites = false;
std::atomic<long> failures{0};
std::atomic<long> bytes_read{0};
std::atomic<long> bytes_written{0};
std::array<Range, 32> watched;
std::atomic<size_t> watched_count{0};

bool on_main_thread() { return syscall(SYS_gettid) == getpid(); }

bool is_overwrite(int descriptor, off_t end) {
  struct stat status{};
  return fstat(descriptor, &status) == 0 && end <= status.st_size;
}

// Like a page cache in front of slow storage: a page arrives one delay after it was first asked for.
void wait_for_pages(int descriptor, off_t offset, size_t size) {
  struct stat status{};
  if (read_delay == 0 || size == 0 || fstat(descriptor, &status) != 0) return;
  const long now = std::chrono::steady_clock::now().time_since_epoch() / std::chrono::microseconds(1);
  long ready = now;
  bool is_request = false;
  for (size_t page = offset / kPage; page <= (offset + size - 1) / kPage; ++page) {
    long arrival = 0;
    if (arrivals[(status.st_ino * 40503 + page) % arrivals.size()].compare_exchange_strong(arrival, now + read_delay)) {
      arrival = now + read_delay;
      is_request = true;
      slow_bytes += kPage;
    }
    ready = std::max(ready, arrival);
  }
  if (ready == now) return;
  if (on_main_thread() && is_request) ++requests_of_main_thread;
  const long flying = reads_in_flight += is_request ? 1 : 0;
  for (long most = most_in_flight; most < flying;) most_in_flight.compare_exchange_weak(most, flying);
  usleep(ready - now);
  reads_in_flight -= is_request ? 1 : 0;
}

bool refuses(const void* caller, size_t size) {
  for (size_t i = 0; i < watched_count; ++i) {
    const Range& range = watched[i];
    if (reinterpret_cast<std::uintptr_t>(caller) - range.start >= range.size || size < range.fewest_bytes) continue;
    if (!allocation_fault.is_due()) return false;
    ++failures;
    errno = ENOMEM;
    return true;
  }
  return false;
}

}  // namespace

EXPORT void shim_fail_writes(long first, long last, long error, long only_growth) {
  write_error = static_cast<int>(error);
  spares_overwrites = only_growth != 0;
  write_fault.set(first, last);
}

EXPORT void shim_fail_reads(long first, long last, long error, long only_workers) {
  read_error = static_cast<int>(error);
  spares_main_thread = only_workers != 0;
  read_fault.set(first, last);
}

EXPORT void shim_slow_reads(long microseconds) {
  for (std::atomic<long>& arrival : arrivals) arrival = 0;
  slow_bytes = requests_of_main_thread = most_in_flight = 0;
  read_delay = microseconds;
}

EXPORT void shim_fail_allocations(long first, long last) { allocation_fault.set(first, last); }

// Only the allocations of watched libraries count, and only those of at least `fewest_bytes`.
EXPORT void shim_watch(const char* name, long fewest_bytes) {
  struct Wish {
    const char* name;
    size_t fewest_bytes;
  } wish{name, static_cast<size_t>(fewest_bytes)};
  const auto add = [](dl_phdr_info* library, size_t, void* data) {
    const Wish& wanted = *static_cast<Wish*>(data);
    for (int i = 0; i < library->dlpi_phnum && std::strstr(library->dlpi_name, wanted.name) != nullptr; ++i) {
      const auto& segment = library->dlpi_phdr[i];
      if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0 || watched_count == watched.size()) continue;
      watched[watched_count] = {library->dlpi_addr + segment.p_vaddr, segment.p_memsz, wanted.fewest_bytes};
      ++watched_count;
    }
    return 0;
  };
  dl_iterate_phdr(add, &wish);
}

EXPORT long shim_failures() { return failures; }
EXPORT long shim_most_in_flight() { return most_in_flight; }
EXPORT long shim_slow_bytes() { return slow_bytes; }
EXPORT long shim_requests_of_main_thread() { return requests_of_main_thread; }
EXPORT long shim_bytes_read() { return bytes_read; }
EXPORT long shim_bytes_written() { return bytes_written; }

EXPORT ssize_t pwrite(int descriptor, const void* data, size_t size, off_t offset) {
  if (write_fault.is_due() && !(spares_overwrites && is_overwrite(descriptor, offset + size))) {
    ++failures;
    errno = write_error;
    return -1;
  }
  bytes_written += size;
  return syscall(SYS_pwrite64, descriptor, data, size, offset);
}

EXPORT ssize_t pread(int descriptor, void* data, size_t size, off_t offset) {
  bytes_read += size;
  wait_for_pages(descriptor, offset, size);
  if (!(spares_main_thread && on_main_thread()) && read_fault.is_due()) {
    ++failures;
    while (read_error == kHang) pause();
    errno = read_error;
    if (errno != kShortRead) return -1;
    size = (size + 1) / 2;
  }
  return syscall(SYS_pread64, descriptor, data, size, offset);
}

EXPORT ssize_t pwrite64(int descriptor, const void* data, size_t size, off64_t offset) {
  return pwrite(descriptor, data, size, offset);
}

EXPORT ssize_t pread64(int descriptor, void* data, size_t size, off64_t offset) {
  return pread(descriptor, data, size, offset);
}

EXPORT void* malloc(size_t size) noexcept {
  return refuses(__builtin_return_address(0), size) ? nullptr : __libc_malloc(size);
}

EXPORT void* calloc(size_t count, size_t size) noexcept {
  return refuses(__builtin_return_address(0), count * size) ? nullptr : __libc_calloc(count, size);
}

EXPORT void* aligned_alloc(size_t alignment, size_t size) noexcept {
  return refuses(__builtin_return_address(0), size) ? nullptr : __libc_memalign(alignment, size);
}

EXPORT void* mmap(void* address, size_t size, int protection, int flags, int descriptor, off_t offset) noexcept {
  if (refuses(__builtin_return_address(0), size)) return MAP_FAILED;
  return reinterpret_cast<void*>(syscall(SYS_mmap, address, size, protection, flags, descriptor, offset));
}
