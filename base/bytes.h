#pragma once

#include <cstddef>
#include <span>

namespace h5jet {

using Bytes = std::span<std::byte>;
using ConstBytes = std::span<const std::byte>;

inline constexpr std::size_t kKiB = 1024;
inline constexpr std::size_t kMiB = 1024 * kKiB;
inline constexpr std::size_t kCacheLine = 64;
inline constexpr std::size_t kHugePage = 2 * kMiB;

}  // namespace h5jet
