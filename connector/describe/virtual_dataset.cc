#include "connector/describe/virtual_dataset.h"

#include <algorithm>
#include <map>

#include "connector/describe/type.h"
#include "connector/host/shortcuts.h"

namespace h5jet::describe {
namespace {

// Empty for a printf pattern, or on an error.
template <typename Getter>
std::optional<std::string> source_name(const Getter& get, hid_t dcpl, std::size_t mapping) {
  std::array<char, 256> usual;
  const ssize_t length = get(dcpl, mapping, usual.data(), usual.size());
  if (length < 0) return std::nullopt;
  std::string name(length, '\0');
  if (name.size() < usual.size()) {
    std::copy_n(usual.begin(), length, name.begin());
  } else if (get(dcpl, mapping, name.data(), name.size() + 1) != length) {
    return std::nullopt;
  }
  for (std::size_t at = name.find('%'); at != std::string::npos; at = name.find('%', at + 1)) {
    if (name[at + 1] != '%') return std::nullopt;
    name.erase(at, 1);
  }
  return name;
}

// With no dimensions for H5S_SEL_ALL. Empty unless the selection is regular and limited, and has no offset.
std::optional<layout::Hyperslab> regular_selection(const host::Api& h5, hid_t id) {
  const host::Dataspace space(h5, id);
  if (!space) return std::nullopt;
  if (space.selection_kind() == H5S_SEL_ALL) return layout::Hyperslab{};
  layout::Coordinates start;
  layout::Coordinates stride;
  layout::Coordinates count;
  layout::Coordinates block;
  layout::Coordinates first;
  layout::Coordinates last;
  const int rank = space.extent(last.data());
  if (rank <= 0 || h5.H5Sget_regular_hyperslab(id, start.data(), stride.data(), count.data(), block.data()) < 0 ||
      h5.H5Sget_select_bounds(id, first.data(), last.data()) < 0) {
    return std::nullopt;
  }
  layout::Hyperslab hyperslab;
  hyperslab.reserve(rank);
  for (int d = 0; d < rank; ++d) {
    if (count[d] == H5S_UNLIMITED || block[d] == H5S_UNLIMITED || first[d] != start[d]) return std::nullopt;
    const std::optional<layout::Slab> slab = layout::Slab::make(start[d], stride[d], count[d], block[d]);
    if (!slab) return std::nullopt;
    hyperslab.push_back(*slab);
  }
  const bool is_consistent = layout::elements_of(hyperslab) == static_cast<std::uint64_t>(space.selected_elements());
  return is_consistent ? std::optional(std::move(hyperslab)) : std::nullopt;
}

// The mappings as the dcpl lists them.
struct MappingList {
  bool add(const host::Api& h5, hid_t dcpl, std::size_t number) {
    const host::Id target_space(h5, h5.H5Pget_virtual_vspace(dcpl, number));
    if (!target_space) return false;
    if (host::Dataspace(h5, target_space.get()).selection_kind() == H5S_SEL_NONE) return true;
    std::optional<layout::Hyperslab> target = regular_selection(h5, target_space.get());
    if (!target) return false;
    auto selection = regular_selection(h5, host::Id(h5, h5.H5Pget_virtual_srcspace(dcpl, number)).get());
    std::optional<std::string> file = source_name(h5.H5Pget_virtual_filename, dcpl, number);
    std::optional<std::string> dataset = source_name(h5.H5Pget_virtual_dsetname, dcpl, number);
    if (!selection || !file || !dataset) return false;
    const auto [entry, is_new] =
        numbers.try_emplace({.file = std::move(*file), .dataset = std::move(*dataset)}, sources.size());
    if (is_new) sources.push_back(entry->first);
    targets.push_back(std::move(*target));
    mappings.push_back({.source = entry->second, .selection = std::move(*selection)});
    return true;
  }

  std::vector<layout::Hyperslab> targets;
  std::vector<Mapping> mappings;
  std::vector<SourceName> sources;
  std::map<SourceName, std::size_t> numbers;
};

std::optional<layout::Grid> one_chunk_grid(const host::Api& h5, hid_t space) {
  layout::Coordinates extent;
  std::vector<layout::Axis> axes(std::max(h5.H5Sget_simple_extent_dims(space, extent.data(), nullptr), 0));
  for (std::size_t d = 0; d < axes.size(); ++d)
    axes[d] = {.extent = extent[d], .maxdim = extent[d], .chunk = extent[d]};
  return layout::Grid::make(std::move(axes));
}

}  // namespace

std::size_t VirtualDataset::bytes() const {
  constexpr std::size_t kPerMapping = 192;
  constexpr std::size_t kPerDimension = 4 * sizeof(layout::Slab);
  std::size_t total = mappings.size() * (kPerMapping + (grid.rank() * kPerDimension));
  for (const SourceName& name : sources) total += sizeof name + name.file.size() + name.dataset.size();
  return total;
}

std::variant<VirtualDataset, Reason> describe_virtual_dataset(const host::Api& h5, hid_t dcpl, hid_t type,
                                                              const std::function<hid_t()>& get_space) {
  if (!is_fixed_size(h5, type)) return Reason::variable_length;
  std::size_t count = 0;
  if (h5.H5Pget_virtual_count(dcpl, &count) < 0) return Reason::virtual_dataset;
  MappingList list;
  for (std::size_t number = 0; number < count; ++number) {
    if (!list.add(h5, dcpl, number)) return Reason::virtual_dataset;
  }

  // Only now, because with an unlimited mapping H5Dget_space opens sources and changes the extent.
  std::optional<layout::Grid> grid = one_chunk_grid(h5, host::Id(h5, get_space()).get());
  if (!grid) return Reason::virtual_dataset;
  for (layout::Hyperslab& target : list.targets) {
    if (target.empty()) target = layout::all_of(*grid);
    if (!layout::lies_inside(target, *grid)) return Reason::virtual_dataset;
  }

  VirtualDataset described{.grid = std::move(*grid),
                           .targets = layout::HyperslabIndex(std::move(list.targets)),
                           .mappings = std::move(list.mappings),
                           .sources = std::move(list.sources)};
  if (h5.H5Pfill_value_defined(dcpl, &described.fill_status) < 0) return Reason::fill;
  if (described.fill_status == H5D_FILL_VALUE_USER_DEFINED) {
    described.fill.resize(h5.H5Tget_size(type));
    if (h5.H5Pget_fill_value(dcpl, type, described.fill.data()) < 0) return Reason::fill;
  }
  return described;
}

// No function gives the offset. The bounds include it, and a regular hyperslab's start does not.
bool is_projected_plainly(const host::Api& h5, hid_t id) {
  if (id == H5S_ALL || id == H5S_BLOCK) return true;
  const host::Dataspace space(h5, id);
  if (!space) return false;
  if (const H5S_sel_type kind = space.selection_kind(); kind != H5S_SEL_HYPERSLABS) return kind == H5S_SEL_ALL;

  layout::Coordinates first;
  layout::Coordinates start;
  layout::Coordinates unused;
  const int rank = space.extent(unused.data());
  if (!space.bounds(first.data(), unused.data())) return false;
  if (h5.H5Sis_regular_hyperslab(id) > 0) {
    if (h5.H5Sget_regular_hyperslab(id, start.data(), nullptr, nullptr, nullptr) < 0) return false;
  } else {
    constexpr std::array<hssize_t, layout::kMaxRank> kNoOffset{};
    const host::Id copy(h5, h5.H5Scopy(id));
    if (!copy || h5.H5Soffset_simple(copy.get(), kNoOffset.data()) < 0 ||
        h5.H5Sget_select_bounds(copy.get(), start.data(), unused.data()) < 0) {
      return false;
    }
  }
  return std::equal(first.begin(), first.begin() + rank, start.begin());
}

}  // namespace h5jet::describe
