#include "connector/describe/index_lists.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "connector/host/shortcuts.h"

namespace h5jet::describe {
namespace {

constexpr std::uint64_t kMostBlocks = std::uint64_t{1} << 32U;  // keeps sizes in bytes from overflowing

// What H5Sget_select_hyper_blocklist gives: each block's first corner and then its last, in row-major order.
class BlockList {
 public:
  BlockList(std::size_t blocks, int rank) : blocks_(blocks), rank_(rank), corners_(blocks * 2 * rank) {}

  bool read(const host::Api& h5, hid_t space) {
    return h5.H5Sget_select_hyper_blocklist(space, 0, blocks_, corners_.data()) >= 0;
  }

  // Empty unless the blocks are all the combinations of one run from each dimension.
  [[nodiscard]] std::optional<layout::IndexLists> factors() const {
    layout::IndexLists lists(rank_);
    std::size_t period = 1;  // the blocks from one run of a dimension to its next
    for (int d = rank_ - 1; d >= 0; --d) {
      std::size_t runs = 1;
      while (runs * period < blocks_ && std::equal(first(0), first(0) + d, first(runs * period))) ++runs;
      lists[d].reserve(runs);
      for (std::size_t i = 0; i < runs; ++i) lists[d].push_back(run(i * period, d));
      period *= runs;
    }
    return period == blocks_ && is_product_of(lists) ? std::optional(std::move(lists)) : std::nullopt;
  }

 private:
  [[nodiscard]] const hsize_t* first(std::size_t block) const { return &corners_[block * 2 * rank_]; }
  [[nodiscard]] layout::Run run(std::size_t block, int d) const {
    return {.start = first(block)[d], .length = first(block)[rank_ + d] - first(block)[d] + 1};
  }

  [[nodiscard]] bool is_product_of(const layout::IndexLists& lists) const {
    layout::Coordinates at{};
    for (std::size_t block = 0; block < blocks_; ++block) {
      for (int d = 0; d < rank_; ++d) {
        const layout::Run found = run(block, d);
        if (found.start != lists[d][at[d]].start || found.length != lists[d][at[d]].length) return false;
      }
      for (int d = rank_ - 1; d >= 0 && ++at[d] == lists[d].size(); --d) at[d] = 0;
    }
    return true;
  }

  std::size_t blocks_;
  int rank_;
  std::vector<hsize_t> corners_;
};

std::optional<layout::IndexLists> lists_of_blocks(const host::Api& h5, hid_t space, int rank, const Reserve& reserve) {
  const auto blocks = static_cast<std::uint64_t>(h5.H5Sget_select_hyper_nblocks(space));
  if (blocks == 0 || blocks > kMostBlocks) return std::nullopt;
  if (!reserve((blocks * 2 * rank * sizeof(hsize_t)) + ((blocks + rank) * sizeof(layout::Run)))) return std::nullopt;
  BlockList list(blocks, rank);
  return list.read(h5, space) ? list.factors() : std::nullopt;
}

// A regular hyperslab's blocks are not listed, since their number is the product of its counts.
std::optional<layout::IndexLists> lists_of_pattern(const host::Api& h5, hid_t space, int rank, const Reserve& reserve) {
  layout::Coordinates start;
  layout::Coordinates stride;
  layout::Coordinates count;
  layout::Coordinates block;
  if (h5.H5Sget_regular_hyperslab(space, start.data(), stride.data(), count.data(), block.data()) < 0)
    return std::nullopt;
  layout::IndexLists lists(rank);
  for (int d = 0; d < rank; ++d) {
    if (stride[d] == block[d]) block[d] *= std::exchange(count[d], 1);
    if (count[d] == 0 || count[d] > kMostBlocks || !reserve(count[d] * sizeof(layout::Run))) return std::nullopt;
    lists[d].reserve(count[d]);
    for (std::uint64_t i = 0; i < count[d]; ++i) {
      lists[d].push_back({.start = start[d] + (i * stride[d]), .length = block[d]});
    }
  }
  return lists;
}

// Only the bounds include the selection's offset. False unless the runs rise from `first` and end at `last`.
bool move_to_bounds(std::vector<layout::Run>& runs, std::uint64_t first, std::uint64_t last) {
  const std::uint64_t offset = first - runs.front().start;  // a negative one wraps around
  std::uint64_t end = first;
  for (layout::Run& run : runs) {
    run.start += offset;
    if (run.start < end || run.start > last || run.length - 1 > last - run.start) return false;
    end = run.start + run.length;
  }
  return end == last + 1;
}

}  // namespace

std::optional<layout::IndexLists> describe_index_lists(const host::Api& h5, const Selection& selection,
                                                       const Reserve& reserve) {
  if (selection.space < 0) return std::nullopt;
  const host::Dataspace space(h5, selection.space);
  layout::Coordinates first;
  layout::Coordinates last;
  if (space.selection_kind() != H5S_SEL_HYPERSLABS || !space.bounds(first.data(), last.data())) return std::nullopt;

  const int rank = selection.box.rank;
  const auto list = h5.H5Sis_regular_hyperslab(space.id()) > 0 ? lists_of_pattern : lists_of_blocks;
  std::optional<layout::IndexLists> lists = list(h5, space.id(), rank, reserve);
  if (!lists) return std::nullopt;
  const layout::Box shape = layout::shape_of(*lists);
  std::uint64_t elements = 1;
  for (int d = 0; d < rank; ++d) {
    if (!move_to_bounds((*lists)[d], first[d], last[d])) return std::nullopt;
    elements *= shape.count[d];
  }
  return elements == selection.elements ? std::move(lists) : std::nullopt;
}

}  // namespace h5jet::describe
