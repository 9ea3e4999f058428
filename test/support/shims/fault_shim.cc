// A preloaded library that fails a process's own file writes and allocations on request, and counts its reads.
// harness/faults.py drives it.
#include <link.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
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

Fault write_fault;
Fault allocation_fault;
int write_error = 0;
bool spares_overwrites = false;
std::atomic<long> failures{0};
std::atomic<long> bytes_read{0};
std::atomic<long> bytes_written{0};
std::array<Range, 32> watched;
std::atomic<size_t> watched_count{0};

bool is_overwrite(int descriptor, off_t end) {
  struct stat status{};
  return fstat(descriptor, &status) == 0 && end <= status.st_size;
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
