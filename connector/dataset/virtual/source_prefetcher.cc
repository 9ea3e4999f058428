#include "connector/dataset/virtual/source_prefetcher.h"

#include "connector/dataset/array_source.h"
#include "connector/dataset/open.h"
#include "layout/projection.h"

namespace h5jet::dataset {
namespace {

constexpr std::uint64_t kStreakNeeded = 2;
constexpr unsigned kReadsAheadPerThread = 2;

}  // namespace

void SourcePrefetcher::observe(const layout::Box& box) noexcept {
  try {
    const bool first = tracks_.empty();
    tracks_.resize(box.rank);
    bool moved = false;
    for (int d = 0; d < box.rank; ++d) moved = moved || box.start[d] != tracks_[d].start;
    if (!moved) return;
    bool same_stride = true;
    for (int d = 0; d < box.rank; ++d) {
      const auto delta = first ? 0 : static_cast<std::int64_t>(box.start[d] - tracks_[d].start);
      same_stride = same_stride && delta == tracks_[d].delta;
      tracks_[d] = {.start = box.start[d], .delta = delta};
    }
    streak_ = same_stride && !first ? streak_ + 1 : 1;
    const unsigned threads = context_.runtime().cpu_workers().threads();
    if (streak_ < kStreakNeeded || threads == 1) return;

    // Once under way, only the furthest read is new.
    const unsigned depth = kReadsAheadPerThread * threads;
    layout::Box next = box;
    for (unsigned steps = 1; steps <= depth && step(next); ++steps) {
      if (streak_ == kStreakNeeded || steps == depth) prefetch(next, box);
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the program's read is done
  }
}

bool SourcePrefetcher::step(layout::Box& box) const {
  for (int d = 0; d < box.rank; ++d) {
    const std::uint64_t extent = description_.grid.axis(d).extent;
    box.start[d] += tracks_[d].delta;  // a step below 0 wraps past the extent
    if (box.start[d] >= extent) return false;
    box.count[d] = std::min(box.count[d], ((extent - 1 - box.start[d]) / box.step[d]) + 1);
  }
  return true;
}

void SourcePrefetcher::prefetch(const layout::Box& box, const layout::Box& present) {
  description_.targets.find(box, ahead_);
  for (const std::size_t mapping : ahead_) {
    const layout::Hyperslab& target = description_.targets[mapping];
    layout::PlacedBox part{.box = present, .memory = layout::packed_strides(box, 0)};
    if (!layout::is_box(target) || layout::clip(part, target)) continue;
    part.box = box;
    const SourceSet::Source* source = layout::clip(part, target) ? sources_.open_ahead(mapping) : nullptr;
    if (source == nullptr) continue;

    const std::shared_ptr<DatasetIo> io = io_of(context_, *source->dataset);
    ArraySource* array = io->as_source();
    if (array == nullptr || array->refusal_of_reads() || array->grid().chunk_count() == 0) continue;
    const layout::Hyperslab& listed = description_.mappings[mapping].selection;
    const layout::Hyperslab selection = listed.empty() ? layout::all_of(array->grid()) : listed;
    if (layout::lies_inside(selection, array->grid()) && layout::maps_boxes(target, selection))
      array->prefetch(layout::project(part, target, selection).box);
  }
}

}  // namespace h5jet::dataset
