#include "freespace/seal.h"

#include <sys/stat.h>

#include <array>
#include <cstdint>
#include <ratio>

namespace h5jet::freespace {
namespace {

constexpr unsigned kMarkBits = 20;

std::uint64_t modified_at(const struct stat& status) {
  return (static_cast<std::uint64_t>(status.st_mtim.tv_sec) * std::nano::den) + status.st_mtim.tv_nsec;
}

// `period` is a time without its low bits. The hash is Fibonacci hashing.
std::uint64_t marked_time(std::uint64_t period, std::uint64_t size) {
  constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15U;
  return (period << kMarkBits) | ((((period * kGoldenRatio) + size) * kGoldenRatio) >> (64 - kMarkBits));
}

bool bears_mark(const struct stat& status) {
  return modified_at(status) == marked_time(modified_at(status) >> kMarkBits, status.st_size);
}

}  // namespace

bool is_sealed(int descriptor) noexcept {
  struct stat status{};
  return fstat(descriptor, &status) == 0 && bears_mark(status);
}

void seal(int descriptor) noexcept {
  struct stat status{};
  if (fstat(descriptor, &status) != 0 || status.st_mtim.tv_nsec == 0 || bears_mark(status)) return;
  // Strictly earlier, since a write in the same tick of the clock would get the present time again.
  const std::uint64_t period = modified_at(status) >> kMarkBits;
  std::uint64_t time = marked_time(period, status.st_size);
  if (time > modified_at(status)) time = marked_time(period - 1, status.st_size);
  const std::array times{timespec{.tv_sec = 0, .tv_nsec = UTIME_OMIT},
                         timespec{.tv_sec = static_cast<time_t>(time / std::nano::den),
                                  .tv_nsec = static_cast<long>(time % std::nano::den)}};
  futimens(descriptor, times.data());
}

}  // namespace h5jet::freespace
