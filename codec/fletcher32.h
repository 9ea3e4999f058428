// HDF5's Fletcher checksum, filter 3.
#pragma once

#include <cstdint>

#include "base/bytes.h"

namespace h5jet::codec {

inline constexpr std::size_t kFletcher32Bytes = 4;

std::uint32_t fletcher32(ConstBytes data) noexcept;

// Also accepts the byte order that HDF5 wrote before 1.6.3.
bool ends_with_fletcher32(ConstBytes data) noexcept;

// Puts the checksum of the first `size` bytes after them, and gives the new size.
std::size_t append_fletcher32(Bytes buffer, std::size_t size) noexcept;

}  // namespace h5jet::codec
