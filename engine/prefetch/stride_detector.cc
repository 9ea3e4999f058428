#include "engine/prefetch/stride_detector.h"

#include <algorithm>
#include <limits>
#include <unordered_set>
#include <utility>

#include "layout/box_plan.h"

namespace h5jet::engine {
namespace {

constexpr std::uint64_t kShortestStreak = 2;
constexpr std::uint64_t kLongestStreak = 1024;
constexpr std::size_t kVisitsPerChunk = 8;

std::uint64_t magnitude(std::int64_t delta) {
  return delta < 0 ? 0 - static_cast<std::uint64_t>(delta) : static_cast<std::uint64_t>(delta);
}

}  // namespace

StrideDetector::Event StrideDetector::observe(const layout::Grid& grid, const layout::Box& box) {
  const bool first = tracks_.empty();
  tracks_.resize(box.rank);
  bool moved = false;
  for (int d = 0; d < box.rank; ++d) moved = moved || box.start[d] != tracks_[d].start;
  if (!moved && !first) return Event::kNone;  // such as one read for each member of a record

  bool same_step = true;
  int moving_axes = 0;
  bool adjacent = false;
  for (int d = 0; d < box.rank; ++d) {
    Track& track = tracks_[d];
    const auto delta = first ? 0 : static_cast<std::int64_t>(box.start[d] - track.start);
    same_step = same_step && delta == track.delta;
    if (delta != 0) {
      ++moving_axes;
      adjacent = magnitude(delta) == track.count;
    }
    track = {.start = box.start[d], .count = box.count[d], .delta = delta};
  }
  if (first) return Event::kNone;

  if (same_step) {
    ++streak_;
  } else {
    streak_ = moving_axes == 1 && adjacent ? 2 : 1;  // reading right on from the last read is seldom chance
    if (std::exchange(has_stride_, false)) return Event::kBreak;
  }
  if (streak_ < needed_streak_) return Event::kNone;
  if (std::exchange(has_stride_, true) && --steps_left_ > 0) return Event::kNone;
  steps_left_ = steps_to_next_chunk(grid, box);
  return Event::kAdvance;
}

std::uint64_t StrideDetector::steps_to_next_chunk(const layout::Grid& grid, const layout::Box& box) const {
  std::uint64_t steps = std::numeric_limits<std::uint64_t>::max();
  for (int d = 0; d < box.rank; ++d) {
    const std::int64_t delta = tracks_[d].delta;
    if (delta == 0) continue;
    const std::uint64_t chunk = grid.axis(d).chunk;
    const std::uint64_t room = delta > 0 ? chunk - 1 - (box.last(d) % chunk) : box.start[d] % chunk;
    steps = std::min(steps, (room / magnitude(delta)) + 1);
  }
  return steps;
}

bool StrideDetector::move(const layout::Grid& grid, std::uint64_t steps, layout::Box& box) const {
  for (int d = 0; d < box.rank; ++d) {
    const std::uint64_t extent = grid.axis(d).extent;
    const std::uint64_t distance = steps * magnitude(tracks_[d].delta);
    const bool backwards = tracks_[d].delta < 0;
    if (backwards ? distance > box.start[d] : distance >= extent - box.start[d]) return false;
    box.start[d] = backwards ? box.start[d] - distance : box.start[d] + distance;
    box.count[d] = std::min(box.count[d], ((extent - 1 - box.start[d]) / box.step[d]) + 1);
  }
  return true;
}

std::vector<layout::ChunkId> StrideDetector::predict(const layout::Grid& grid, const layout::Box& box,
                                                     std::size_t limit) const {
  const layout::Strides unused = layout::packed_strides(box, 0);
  std::unordered_set<layout::ChunkId> seen;
  std::vector<layout::ChunkId> chunks;
  layout::Box next = box;
  bool present = true;
  // A large box that slides meets few new chunks at each step.
  const std::size_t most_visits = (2 * layout::BoxPlan(grid, box, unused).size()) + (kVisitsPerChunk * limit);
  std::size_t visits = 0;
  do {
    const layout::BoxPlan plan(grid, next, unused);
    visits += plan.size();
    for (std::size_t i = 0; i < plan.size() && chunks.size() < limit; ++i) {
      const layout::ChunkId chunk = plan.piece(i).chunk;
      if (seen.insert(chunk).second && !present) chunks.push_back(chunk);
    }
    present = false;
  } while (chunks.size() < limit && visits < most_visits && move(grid, steps_to_next_chunk(grid, next), next));
  return chunks;
}

void StrideDetector::note_outcome(bool paid_off) {
  needed_streak_ = paid_off ? kShortestStreak : std::min(2 * needed_streak_, kLongestStreak);
}

}  // namespace h5jet::engine
