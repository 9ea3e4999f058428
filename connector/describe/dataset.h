// A dataset's creation properties as a plain description, or the reason to leave it to the native connector.
#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "base/stats.h"
#include "codec/pipeline.h"
#include "connector/host/api.h"
#include "engine/format.h"
#include "layout/grid.h"

namespace h5jet::describe {

using engine::Missing;

struct Dataset {
  layout::Grid grid;
  std::vector<codec::FilterSpec> filters;
  std::size_t element_size = 0;
  hid_t type = H5I_INVALID_HID;  // from KnownTypes, if there was room for it there
  std::vector<std::byte> fill;   // one element of a new chunk
  Missing missing = Missing::kFill;
  H5D_alloc_time_t allocation = H5D_ALLOC_TIME_INCR;
  bool unfiltered_edges = false;
  std::optional<std::uint64_t> contiguous_offset;  // in the file, for contiguous storage, whose grid has one chunk

  [[nodiscard]] std::size_t chunk_bytes() const { return grid.chunk_elements() * element_size; }
};

// Why the dataset has no filtered chunks, if it has none. It costs little.
std::optional<Reason> refuse_layout(const host::Api& h5, hid_t dcpl);

// Whether the program chose one. True if that cannot be found out.
bool has_fill_value(const host::Api& h5, hid_t dcpl);

// For chunked storage. The caller has muted HDF5's error printing.
// `type` is negative for elements that have no type in memory, such as references into a heap. A fill value of the
// program's then leaves unallocated chunks to HDF5.
std::variant<Dataset, Reason> describe_dataset(const host::Api& h5, hid_t dcpl, hid_t space, hid_t type,
                                               std::size_t element_size);

// What HDF5 says of a dataset's storage and its file. Each is empty if it has no answer.
struct ContiguousStorage {
  std::optional<std::uint64_t> offset;
  std::optional<std::uint64_t> size;
  std::optional<std::uint64_t> file_end;
};

// Refuses anything but allocated contiguous storage inside the file.
std::variant<Dataset, Reason> describe_contiguous(const host::Api& h5, hid_t dcpl, hid_t space,
                                                  std::size_t element_size, const ContiguousStorage& storage);

// For chunked storage.
std::uint64_t chunk_elements(const host::Api& h5, hid_t dcpl);

std::optional<Reason> refuse_writes(const Dataset& dataset, const codec::Pipeline& pipeline);

}  // namespace h5jet::describe
