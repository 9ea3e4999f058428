#pragma once

#include <array>
#include <cstdint>
#include <ostream>
#include <string>

#include "test/unit/freespace/memory_disk.h"

namespace h5jet::freespace {

inline constexpr std::array kOnlyPlain{&kPlainClass};

inline void PrintTo(Range range, std::ostream* out) { *out << '[' << range.offset << ", " << range.end() << ')'; }

inline Request values(std::uint64_t size, std::uint64_t alignment = 1) { return {size, alignment, 0, false}; }
inline Request metadata(std::uint64_t size) { return {size, 1, 0, true}; }

// Such as "plain 100+50, small 200+8".
inline std::string layout_of(const Manager& manager) {
  std::string text;
  manager.for_each([&](const Section& section, const CheckedClass& owner) {
    text.append(text.empty() ? "" : ", ").append(owner.name()).append(" ");
    text.append(std::to_string(section.range.offset)).append("+").append(std::to_string(section.range.size));
  });
  return text;
}

}  // namespace h5jet::freespace
