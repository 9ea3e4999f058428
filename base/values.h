// Parsers for the values of settings. Each takes trimmed text, and fails unless it consumes all of it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace h5jet {

// on, true, yes or 1; off, false, no or 0.
std::optional<bool> parse_switch(std::string_view text);

std::optional<std::uint64_t> parse_integer(std::string_view text, std::uint64_t least = 0,
                                           std::uint64_t most = UINT64_MAX);

// A number from 0 to 1.
std::optional<double> parse_fraction(std::string_view text);

// Bytes. K, M, G and T, also with i or iB, are powers of 1024; KB, MB, GB and TB are powers of 1000.
std::optional<std::size_t> parse_size(std::string_view text);

}  // namespace h5jet
