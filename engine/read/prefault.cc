#include "engine/read/prefault.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>

namespace h5jet::engine {
namespace {

constexpr int kPopulateWrite = 23;  // MADV_POPULATE_WRITE; kernels before 5.14 refuse it, which does no harm
constexpr std::size_t kSmallest = 128 * kKiB;
constexpr std::size_t kSmallPart = 256 * kKiB;

// A write that changes nothing.
void touch(std::byte* place) {
  __atomic_fetch_or(reinterpret_cast<volatile unsigned char*>(place), 0, __ATOMIC_RELAXED);
}

}  // namespace

void prefault(Workers& workers, Bytes buffer) noexcept {
  if (buffer.size() < kSmallest) return;
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const auto address = reinterpret_cast<std::uintptr_t>(buffer.data());
  const auto pointer_to = [&](std::uintptr_t at) { return buffer.data() + (at - address); };
  const std::uintptr_t begin = (address + page - 1) / page * page;
  const std::uintptr_t end = (address + buffer.size()) / page * page;
  unsigned char mapped = 1;
  if (begin >= end || mincore(pointer_to((begin + (end - begin) / 2) / page * page), page, &mapped) != 0) return;
  if ((mapped & 1U) != 0) return;

  // Two threads that touch one huge page would both clear it.
  const std::size_t part_bytes = buffer.size() < 2 * kHugePage ? kSmallPart : kHugePage;
  const std::uintptr_t first = begin / part_bytes * part_bytes;
  const auto populate = [&](std::size_t part) {
    const std::uintptr_t from = std::max(begin, first + (part * part_bytes));
    const std::uintptr_t to = std::min(end, first + ((part + 1) * part_bytes));
    // Populating locks the address space against every thread that maps memory. From Linux 6.4 a fault does not, and if
    // it brings a huge page, nothing is left to populate.
    touch(pointer_to(from));
    madvise(pointer_to(from), to - from, kPopulateWrite);
  };
  workers.split((end - first + part_bytes - 1) / part_bytes, std::cref(populate));
}

}  // namespace h5jet::engine
