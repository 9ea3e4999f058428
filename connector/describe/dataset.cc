#include "connector/describe/dataset.h"

#include <limits>

namespace h5jet::describe {
namespace {

// The most that H5Pget_filter2 hands out.
constexpr std::size_t kMostParameters = 256;

std::optional<layout::Grid> describe_grid(const host::Api& h5, hid_t dcpl, hid_t space) {
  layout::Coordinates extent;
  layout::Coordinates maxdims;
  layout::Coordinates chunk;
  const int rank = h5.H5Sget_simple_extent_dims(space, extent.data(), maxdims.data());
  if (rank <= 0 || h5.H5Pget_chunk(dcpl, layout::kMaxRank, chunk.data()) != rank) return std::nullopt;
  std::vector<layout::Axis> axes(rank);
  for (int d = 0; d < rank; ++d) axes[d] = {.extent = extent[d], .maxdim = maxdims[d], .chunk = chunk[d]};
  return layout::Grid::make(std::move(axes));
}

bool describe_filters(const host::Api& h5, hid_t dcpl, std::vector<codec::FilterSpec>& filters) {
  const int count = h5.H5Pget_nfilters(dcpl);
  for (int i = 0; i < count; ++i) {
    std::array<unsigned, kMostParameters> values;
    std::size_t size = values.size();
    unsigned flags = 0;
    const H5Z_filter_t id = h5.H5Pget_filter2(dcpl, i, &flags, &size, values.data(), 0, nullptr, nullptr);
    if (id < 0 || size > values.size()) return false;
    filters.push_back({.id = static_cast<unsigned>(id),
                       .mandatory = (flags & H5Z_FLAG_OPTIONAL) == 0,
                       .parameters = {values.begin(), values.begin() + size}});
  }
  return count >= 0;
}

bool describe_fill(const host::Api& h5, hid_t dcpl, hid_t type, Dataset& dataset) {
  H5D_fill_value_t status = H5D_FILL_VALUE_ERROR;
  H5D_fill_time_t time = H5D_FILL_TIME_ERROR;
  if (h5.H5Pfill_value_defined(dcpl, &status) < 0 || h5.H5Pget_fill_time(dcpl, &time) < 0) {
    return false;
  }
  dataset.fill.assign(dataset.element_size, std::byte{0});
  if (time == H5D_FILL_TIME_NEVER) {
    dataset.missing = Missing::kUntouched;
  } else if (status == H5D_FILL_VALUE_UNDEFINED) {
    dataset.missing = Missing::kUndefined;
  } else if (status == H5D_FILL_VALUE_USER_DEFINED) {
    if (type >= 0) return h5.H5Pget_fill_value(dcpl, type, dataset.fill.data()) >= 0;
    dataset.missing = Missing::kUndefined;
  }
  return true;
}

}  // namespace

std::optional<Reason> refuse_layout(const host::Api& h5, hid_t dcpl) {
  const H5D_layout_t layout = h5.H5Pget_layout(dcpl);
  if (layout == H5D_VIRTUAL) return Reason::virtual_dataset;
  if (layout != H5D_CHUNKED) return Reason::not_chunked;
  if (h5.H5Pget_nfilters(dcpl) <= 0) return Reason::unfiltered;
  return std::nullopt;
}

bool has_fill_value(const host::Api& h5, hid_t dcpl) {
  H5D_fill_value_t status = H5D_FILL_VALUE_ERROR;
  return h5.H5Pfill_value_defined(dcpl, &status) < 0 || status == H5D_FILL_VALUE_USER_DEFINED;
}

std::variant<Dataset, Reason> describe_dataset(const host::Api& h5, hid_t dcpl, hid_t space, hid_t type,
                                               std::size_t element_size) {
  std::optional<layout::Grid> grid = describe_grid(h5, dcpl, space);
  if (!grid) return Reason::grid;
  Dataset dataset{.grid = std::move(*grid), .element_size = element_size};
  std::ptrdiff_t chunk_bytes = 0;
  if (__builtin_mul_overflow(dataset.grid.chunk_elements(), dataset.element_size, &chunk_bytes) || chunk_bytes == 0 ||
      chunk_bytes > std::numeric_limits<std::int32_t>::max()) {
    return Reason::budget;
  }
  unsigned options = 0;
  if (!describe_filters(h5, dcpl, dataset.filters)) return Reason::filter;
  if (!describe_fill(h5, dcpl, type, dataset)) return Reason::fill;
  if (h5.H5Pget_alloc_time(dcpl, &dataset.allocation) < 0) return Reason::allocation;
  if (h5.H5Pget_chunk_opts(dcpl, &options) < 0) return Reason::edge_chunks;
  dataset.unfiltered_edges = (options & H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS) != 0;
  return dataset;
}

std::variant<Dataset, Reason> describe_contiguous(const host::Api& h5, hid_t dcpl, hid_t space,
                                                  std::size_t element_size, const ContiguousStorage& storage) {
  layout::Coordinates extent;
  const int rank = h5.H5Sget_simple_extent_dims(space, extent.data(), nullptr);
  if (rank <= 0 || h5.H5Pget_layout(dcpl) != H5D_CONTIGUOUS || h5.H5Pget_external_count(dcpl) != 0)
    return Reason::not_chunked;
  std::vector<layout::Axis> axes(rank);
  for (int d = 0; d < rank; ++d) axes[d] = {.extent = extent[d], .maxdim = extent[d], .chunk = extent[d]};
  std::optional<layout::Grid> grid = layout::Grid::make(std::move(axes));
  std::uint64_t bytes = 0;
  const auto& [offset, size, file_end] = storage;
  if (!grid || __builtin_mul_overflow(grid->chunk_elements(), element_size, &bytes) || bytes == 0 || size != bytes ||
      !offset || !file_end || *offset > *file_end || bytes > *file_end - *offset) {
    return Reason::not_chunked;
  }
  return Dataset{.grid = std::move(*grid),
                 .element_size = element_size,
                 .fill = std::vector<std::byte>(element_size),
                 .contiguous_offset = offset};
}

std::uint64_t chunk_elements(const host::Api& h5, hid_t dcpl) {
  layout::Coordinates chunk;
  std::uint64_t elements = 1;
  for (int d = h5.H5Pget_chunk(dcpl, layout::kMaxRank, chunk.data()); d > 0; --d) elements *= chunk[d - 1];
  return elements;
}

std::optional<Reason> refuse_writes(const Dataset& dataset, const codec::Pipeline& pipeline) {
  if (!pipeline.can_encode()) return Reason::filter;
  if (dataset.unfiltered_edges) return Reason::edge_chunks;
  if (dataset.allocation == H5D_ALLOC_TIME_LATE) return Reason::allocation;
  return std::nullopt;
}

}  // namespace h5jet::describe
