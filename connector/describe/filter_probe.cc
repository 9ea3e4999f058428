#include "connector/describe/filter_probe.h"

#include <vector>

#include "connector/host/memory_file.h"

namespace h5jet::describe {

bool host_compresses_with(const host::NativeDataset& dataset, const codec::FilterSpec& request) {
  constexpr std::size_t kElementSize = 4;
  constexpr hsize_t kElements = 8 * kKiB;
  const host::Api& h5 = dataset.library.h5;
  const host::Id file(h5, host::create_memory_file(dataset.library));
  const host::Id type(h5, h5.H5Tcreate(H5T_OPAQUE, kElementSize));
  const host::Id space(h5, h5.H5Screate_simple(1, &kElements, nullptr));
  const host::Id list(h5, host::new_list_like(h5, host::Id(h5, dataset.creation_list()).get()));
  if (h5.H5Pset_chunk(list.get(), 1, &kElements) < 0 ||
      h5.H5Pset_filter(list.get(), static_cast<H5Z_filter_t>(request.id), H5Z_FLAG_OPTIONAL, request.parameters.size(),
                       request.parameters.data()) < 0) {
    return false;
  }
  const host::Id probe(h5, h5.H5Dcreate_anon(file.get(), type.get(), space.get(), list.get(), H5P_DEFAULT));
  if (!probe) return false;
  const host::NativeDataset native{.library = dataset.library, .pointer = h5.H5VLobject(probe.get())};
  const std::vector<std::byte> zeros(kElements * kElementSize);
  const hsize_t origin = 0;
  return native.write(type.get(), H5S_ALL, H5S_ALL, zeros.data()) && native.store_cached_chunks() &&
         native.chunk_size(&origin).value_or(zeros.size()) < zeros.size();
}

}  // namespace h5jet::describe
