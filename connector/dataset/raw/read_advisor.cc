#include "connector/dataset/raw/read_advisor.h"

#include <algorithm>

#include "connector/host/errors.h"

namespace h5jet::dataset {
namespace {

constexpr std::uint64_t kSieveBytes = 64 * kKiB;
constexpr std::uint64_t kFewestChunks = 4;
constexpr std::uint64_t kChunkOverhead = 16 * kKiB;  // HDF5 could read this in the time that it spends on each chunk
constexpr std::uint64_t kFewestRuns = 16;
constexpr std::uint64_t kWasteFactor = 4;  // HDF5 would read this many times what the program uses
constexpr std::uint64_t kSmallestGap =
    kKiB;  // between irregular blocks; below it, walking the selection is all the work
constexpr std::uint64_t kShortestQuickRun = 256;
constexpr std::uint64_t kLongRead = 4 * kMiB;
constexpr std::uint64_t kStreakToSkip = 8;
constexpr std::uint64_t kJudgedOneIn = 32;

// In row-major order, from the first element of the bounding box to its last.
std::uint64_t elements_spanned(const describe::Selection& selection) {
  std::uint64_t span = 0;
  for (int d = 0; d < selection.box.rank; ++d)
    span = (span * selection.extent[d]) + (selection.box.last(d) - selection.box.start[d]);
  return span + 1;
}

// The length of each run of a box, in an array whose rows are `row_length(d)` long.
template <typename RowLength>
std::uint64_t run_length(const layout::Box& box, const RowLength& row_length) {
  std::uint64_t length = 1;
  for (int d = box.rank - 1; d >= 0 && box.step[d] == 1; --d) {
    length *= std::min(box.count[d], row_length(d));
    if (box.count[d] < row_length(d)) break;
  }
  return length;
}

}  // namespace

bool ReadAdvisor::favours_serving(const describe::Selections& selections, bool converts) const {
  if (converts && selections.file.elements * description_.element_size >= kSieveBytes) return true;
  const bool hdf5_caches_chunks = !description_.contiguous_offset && description_.chunk_bytes() <= stock_cache_bytes_;
  return hdf5_caches_chunks ? chunks_favour_serving(selections.file) : runs_favour_serving(selections);
}

// HDF5 might have the chunks of a smaller read in its cache, and a sparse read would take more requests than chunks.
bool ReadAdvisor::favours_merging(const describe::Selection& file) const {
  if (description_.contiguous_offset || !file.is_box) return false;
  const layout::Strides unused = layout::packed_strides(file.box, 0);
  const std::uint64_t chunks = layout::BoxPlan(description_.grid, file.box, unused).size();
  return chunks >= kFewestChunks && chunks > stock_cache_bytes_ / description_.chunk_bytes() &&
         2 * file.elements > chunks * description_.grid.chunk_elements();
}

bool ReadAdvisor::hdf5_streams(const describe::Selections& selections) const {
  const auto& [file, memory] = selections;
  if (!file.is_box || !memory.is_box) return false;
  const std::size_t size = description_.element_size;
  const std::uint64_t run = std::min(run_length(file.box, [&](int d) { return description_.grid.axis(d).chunk; }),
                                     run_length(memory.box, [&](int d) { return memory.extent[d]; }));
  const std::uint64_t first = position_of(file.box, false);
  const bool goes_on =
      first >= position_ && first <= last_position_ + (description_.contiguous_offset ? kSieveBytes : 1);
  if (run * size < kShortestQuickRun || (!goes_on && file.elements * size < kLongRead)) return false;
  if (description_.contiguous_offset) return elements_spanned(file) <= 2 * file.elements;
  const layout::Strides unused = layout::packed_strides(file.box, 0);
  return description_.chunk_bytes() >= kChunkOverhead &&
         description_.chunk_bytes() <= std::max(stock_cache_bytes_, run * size) &&
         layout::BoxPlan(description_.grid, file.box, unused).size() == position_of(file.box, true) - first + 1;
}

bool ReadAdvisor::chunks_favour_serving(const describe::Selection& file) const {
  const layout::Strides unused = layout::packed_strides(file.box, 0);
  const std::uint64_t chunks = std::min(layout::BoxPlan(description_.grid, file.box, unused).size(), file.elements);
  const std::size_t chunk_bytes = description_.chunk_bytes();
  if (file.may_repeat && chunks * (chunk_bytes + kChunkOverhead) < file.elements * kSmallestGap) return false;
  if (chunks >= kFewestChunks) return true;
  const bool would_miss = has_moved(file) && description_.grid.chunk_count() > stock_cache_bytes_ / chunk_bytes;
  return would_miss && chunk_bytes >= kSieveBytes / 2 &&
         file.elements * kWasteFactor <= chunks * description_.grid.chunk_elements();
}

bool ReadAdvisor::runs_favour_serving(const describe::Selections& selections) const {
  const auto& [file, memory] = selections;
  const std::size_t size = description_.element_size;
  if (file.may_repeat) return elements_spanned(file) * size > 2 * kSieveBytes;

  std::uint64_t run = 0;
  if (file.is_box) {
    run = run_length(file.box, [&](int d) { return description_.grid.axis(d).chunk; });
  } else {
    const host::ErrorStackGuard error_guard(h5_);
    run = describe::RunCursor(h5_, file).front().value_or(layout::Run{.length = file.elements}).length;
    const hssize_t blocks = h5_.H5Sget_select_hyper_nblocks(file.space);
    if (blocks <= 0 || elements_spanned(file) * size / blocks < kSmallestGap) return false;
  }
  if (memory.is_box) run = std::min(run, run_length(memory.box, [&](int d) { return memory.extent[d]; }));
  if (run * size * 2 > kSieveBytes) return false;
  if (file.elements / run >= kFewestRuns) return true;
  return description_.contiguous_offset && has_moved(file) && file.elements * size * kWasteFactor <= kSieveBytes;
}

// Of the box's first or last element: its chunk's place in the grid, or its byte in contiguous data.
std::uint64_t ReadAdvisor::position_of(const layout::Box& box, bool of_last) const {
  std::uint64_t position = 0;
  for (int d = 0; d < box.rank; ++d) {
    const layout::Axis& axis = description_.grid.axis(d);
    const std::uint64_t index = of_last ? box.last(d) : box.start[d];
    position = description_.contiguous_offset ? (position * axis.extent) + index
                                              : (position * axis.chunks()) + (index / axis.chunk);
  }
  return description_.contiguous_offset ? position * description_.element_size : position;
}

// Further from the last read than a program goes that reads in order.
bool ReadAdvisor::has_moved(const describe::Selection& file) const {
  const std::uint64_t position = position_of(file.box, false);
  return std::max(position, position_) - std::min(position, position_) >
         (description_.contiguous_offset ? kSieveBytes : 1);
}

void ReadAdvisor::note_read(const describe::Selection& file, bool served) noexcept {
  position_ = position_of(file.box, false);
  last_position_ = position_of(file.box, true);
  native_streak_ = served || file.elements != elements_ ? 0 : native_streak_ + 1;
  elements_ = file.elements;
}

bool ReadAdvisor::skips(std::uint64_t elements) noexcept {
  if (elements != elements_ || elements * description_.element_size >= kSieveBytes || native_streak_ < kStreakToSkip ||
      native_streak_ % kJudgedOneIn == 0)
    return false;
  ++native_streak_;
  return true;
}

}  // namespace h5jet::dataset
