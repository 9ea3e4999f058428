#include "layout/scatter.h"

#include <cstring>
#include <utility>

#include "base/prefetch.h"

namespace h5jet::layout {
namespace {

// Below this many elements in a row, a call for each row costs more than walking down the columns.
constexpr std::uint64_t kShortRow = 4;

void copy_rows(const record::Conversion& conversion, const Rows& rows, const std::byte* source, Placement from,
               std::byte* target, Placement to) {
  const std::size_t source_size = conversion.source_size();
  const std::size_t target_size = conversion.target_size();
  source += from.offset * source_size;
  target += to.offset * target_size;
  std::uint64_t length = rows.length;
  std::uint64_t count = rows.count;
  if (length < kShortRow && count > length) {
    std::swap(length, count);
    std::swap(from.step, from.row_step);
    std::swap(to.step, to.row_step);
  }
  const bool plain = conversion.is_identity() && from.step == 1 && to.step == 1;
  const RowPrefetcher sources(source, length * from.step * source_size, from.row_step * source_size, count);
  const RowPrefetcher targets(target, length * to.step * target_size, to.row_step * target_size, count);
  for (std::uint64_t row = 0; row < count; ++row) {
    sources.before_row(row);
    targets.before_row(row);
    const std::byte* in = source + (row * from.row_step * source_size);
    std::byte* out = target + (row * to.row_step * target_size);
    if (plain) {
      std::memcpy(out, in, length * source_size);
    } else {
      conversion.apply(in, from.step * source_size, out, to.step * target_size, length);
    }
  }
}

}  // namespace

void scatter(const Rows& rows, const record::Conversion& conversion, const std::byte* chunk, std::byte* memory) {
  copy_rows(conversion, rows, chunk, rows.chunk, memory, rows.memory);
}

void gather(const Part& part, const record::Conversion& conversion, const std::byte* memory, std::byte* chunk) {
  part.visit([&](const Rows& rows) { copy_rows(conversion, rows, memory, rows.memory, chunk, rows.chunk); });
}

void scatter_repeated(const Part& part, const record::Conversion& conversion, const std::byte* element,
                      std::byte* memory) {
  constexpr Placement kInPlace{.offset = 0, .step = 0, .row_step = 0};
  part.visit([&](const Rows& rows) { copy_rows(conversion, rows, element, kInPlace, memory, rows.memory); });
}

}  // namespace h5jet::layout
