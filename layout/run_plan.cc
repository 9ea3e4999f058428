#include "layout/run_plan.h"

#include <algorithm>

namespace h5jet::layout {

RunPlan::RunPlan(const Grid& grid, std::size_t capacity) : grid_(grid), capacity_(capacity), split_(grid.rank() - 1) {
  while (split_ > 0 && grid.axis(split_).chunk == grid.axis(split_).extent) --split_;
  segments_.reserve(capacity);
}

void RunPlan::set_capacity(std::size_t capacity) {
  segments_.reserve(capacity);
  capacity_ = capacity;
}

RunPlan::Segment RunPlan::segment_at(Run file, std::uint64_t memory) const {
  const Axis& split = grid_.axis(split_);
  const std::uint64_t row_length = split.extent * split.stride;
  const std::uint64_t chunk_length = split.chunk * split.stride;
  const std::uint64_t in_row = file.start % row_length;
  const std::uint64_t in_chunk = in_row % chunk_length;
  Segment segment{.chunk = (in_row / chunk_length) << split.shift,
                  .offset = in_chunk,
                  .memory = memory,
                  .length = std::min({file.length, row_length - in_row, chunk_length - in_chunk})};
  std::uint64_t row = file.start / row_length;
  for (int d = split_ - 1; d >= 0; --d) {
    const Axis& axis = grid_.axis(d);
    const std::uint64_t position = row % axis.extent;
    row /= axis.extent;
    segment.chunk |= (position / axis.chunk) << axis.shift;
    segment.offset += (position % axis.chunk) * axis.stride;
  }
  return segment;
}

std::uint64_t RunPlan::add(Run file, std::uint64_t memory) {
  std::uint64_t taken = 0;
  while (taken < file.length && segments_.size() < capacity_) {
    segments_.push_back(segment_at({.start = file.start + taken, .length = file.length - taken}, memory + taken));
    taken += segments_.back().length;
  }
  return taken;
}

void RunPlan::seal() {
  if (!std::ranges::is_sorted(segments_, {}, &Segment::chunk)) std::ranges::stable_sort(segments_, {}, &Segment::chunk);
  for (std::size_t i = 0; i < segments_.size(); ++i) {
    const Segment& segment = segments_[i];
    if (groups_.empty() || groups_.back().piece.chunk != segment.chunk) {
      groups_.push_back({.piece = {.chunk = segment.chunk}, .end = i});
    }
    groups_.back().piece.elements += segment.length;
    ++groups_.back().end;
  }
}

void RunPlan::clear() {
  segments_.clear();
  groups_.clear();
}

bool RunPlan::memory_overlaps() const {
  std::vector<Run> runs;
  runs.reserve(segments_.size());
  for (const Segment& segment : segments_) runs.push_back({.start = segment.memory, .length = segment.length});
  std::ranges::sort(runs, {}, &Run::start);
  const auto overlap = [](const Run& a, const Run& b) { return a.start + a.length > b.start; };
  return std::ranges::adjacent_find(runs, overlap) != runs.end();
}

void RunPlan::visit(std::size_t index, Share share, const RowsVisitor& visitor) const {
  const std::size_t begin = index == 0 ? 0 : groups_[index - 1].end;
  const std::size_t count = groups_[index].end - begin;
  for (std::size_t i = begin + share.begin(count); i < begin + share.end(count); ++i) {
    const Segment& segment = segments_[i];
    visitor({.length = segment.length, .chunk = {.offset = segment.offset}, .memory = {.offset = segment.memory}});
  }
}

}  // namespace h5jet::layout
