#include "connector/describe/selection.h"

#include <algorithm>
#include <limits>

#include "connector/host/shortcuts.h"

namespace h5jet::describe {
namespace {

constexpr std::uint64_t kRunsPerCall = 1024;

// False if the number of elements overflows, since runs are offsets.
bool select_all(int rank, Selection& selection) {
  selection.box.rank = rank;
  selection.elements = 1;
  selection.is_box = true;
  bool overflow = false;
  for (int d = 0; d < rank; ++d) {
    selection.box.start[d] = 0;
    selection.box.step[d] = 1;
    selection.box.count[d] = selection.extent[d];
    overflow = __builtin_mul_overflow(selection.elements, selection.extent[d], &selection.elements) || overflow;
  }
  return !overflow;
}

enum class Pattern : std::uint8_t { kBox, kOther, kInconsistent };

// Only the bounds include the selection's offset, so the box's start comes from them.
Pattern find_steps(const host::Api& h5, hid_t space, std::uint64_t elements, layout::Box& box) {
  layout::Coordinates start;
  layout::Coordinates stride;
  layout::Coordinates count;
  layout::Coordinates block;
  const htri_t regular = h5.H5Sis_regular_hyperslab(space);
  if (regular <= 0 || h5.H5Sget_regular_hyperslab(space, start.data(), stride.data(), count.data(), block.data()) < 0)
    return Pattern::kOther;
  // H5S_SELECT_OR with a part of a strided selection leaves HDF5 with two descriptions of it that disagree.
  std::uint64_t described = 1;
  for (int d = 0; d < box.rank; ++d) described *= count[d] * block[d];
  if (described != elements) return Pattern::kInconsistent;

  for (int d = 0; d < box.rank; ++d) {
    if (count[d] * block[d] != box.count[d] && block[d] != 1) return Pattern::kOther;
  }
  for (int d = 0; d < box.rank; ++d) {
    if (count[d] * block[d] == box.count[d]) continue;
    box.step[d] = stride[d];
    box.count[d] = count[d];
  }
  return Pattern::kBox;
}

bool describe_space(const host::Api& h5, const host::Dataspace& space, Selection& selection) {
  const hssize_t elements = space ? space.selected_elements() : 0;
  if (elements <= 0) return false;
  const int rank = space.extent(selection.extent.data());
  if (rank < 0 || !select_all(rank, selection)) return false;
  const H5S_sel_type kind = space.selection_kind();
  if (kind == H5S_SEL_ALL) return selection.elements == static_cast<std::uint64_t>(elements);

  layout::Box& box = selection.box;
  layout::Coordinates last;
  if (!space.bounds(box.start.data(), last.data())) return false;
  std::uint64_t volume = 1;
  for (int d = 0; d < rank; ++d) {
    if (last[d] >= selection.extent[d] || box.start[d] > last[d]) return false;
    box.count[d] = last[d] - box.start[d] + 1;
    volume *= box.count[d];
  }
  selection.space = space.id();
  selection.elements = elements;
  selection.may_repeat = kind == H5S_SEL_POINTS && elements > 1;
  const Pattern pattern = selection.may_repeat           ? Pattern::kOther
                          : volume == selection.elements ? Pattern::kBox
                                                         : find_steps(h5, space.id(), selection.elements, box);
  selection.is_box = pattern == Pattern::kBox;
  return pattern != Pattern::kInconsistent;
}

bool describe_file_space(const host::Api& h5, const layout::Grid& grid, hid_t space, Selection& selection) {
  if (space == H5S_ALL) {
    for (int d = 0; d < grid.rank(); ++d) selection.extent[d] = grid.axis(d).extent;
    return select_all(grid.rank(), selection) && selection.elements > 0;
  }
  if (!describe_space(h5, {h5, space}, selection) || selection.box.rank != grid.rank()) return false;
  for (int d = 0; d < grid.rank(); ++d) {
    if (selection.extent[d] != grid.axis(d).extent) return false;
  }
  return true;
}

}  // namespace

bool describe_selections(const host::Api& h5, const layout::Grid& grid, hid_t file_space, hid_t memory_space,
                         Selections& selections) {
  if (!describe_file_space(h5, grid, file_space, selections.file)) return false;
  Selection& memory = selections.memory;
  if (memory_space == H5S_ALL) {
    memory = selections.file;
    return true;
  }
  if (memory_space == H5S_BLOCK) {
    memory.extent[0] = selections.file.elements;
    return select_all(1, memory);
  }
  const host::Dataspace space(h5, memory_space);
  if (space && selections.file.elements == 1 && space.selection_kind() == H5S_SEL_ALL) {
    return space.selected_elements() == 1 && select_all(0, memory);
  }
  return describe_space(h5, space, memory) && memory.elements == selections.file.elements;
}

RunCursor::RunCursor(const host::Api& h5, const Selection& selection) : h5_(h5) {
  if (selection.space < 0) {
    starts_ = {0};
    lengths_ = {selection.elements};
    count_ = 1;
    return;
  }
  starts_.resize(std::min(selection.elements, kRunsPerCall));
  lengths_.resize(starts_.size());
  iterator_ = h5.H5Ssel_iter_create(selection.space, 1, H5S_SEL_ITER_SHARE_WITH_DATASPACE);
}

RunCursor::~RunCursor() {
  if (iterator_ >= 0) h5_.H5Ssel_iter_close(iterator_);
}

std::optional<layout::Run> RunCursor::front() {
  if (next_ == count_) {
    std::size_t elements = 0;
    next_ = count_ = 0;
    if (iterator_ < 0 ||
        h5_.H5Ssel_iter_get_seq_list(iterator_, starts_.size(), std::numeric_limits<std::ptrdiff_t>::max(), &count_,
                                     &elements, starts_.data(), lengths_.data()) < 0 ||
        count_ == 0) {
      return std::nullopt;
    }
  }
  return layout::Run{.start = starts_[next_], .length = lengths_[next_]};
}

void RunCursor::advance(std::uint64_t elements) {
  starts_[next_] += elements;
  lengths_[next_] -= elements;
  if (lengths_[next_] == 0) ++next_;
}

}  // namespace h5jet::describe
