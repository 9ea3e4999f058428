#include "connector/describe/file.h"

namespace h5jet::describe {
namespace {

Driver driver_of(const host::Library& library, hid_t fapl) {
  const hid_t driver = library.h5.H5Pget_driver(fapl);
  if (driver < 0) return Driver::kOther;
  if (driver == library.sec2_driver) return Driver::kSec2;
  if (driver == library.core_driver) return Driver::kCore;
  unsigned long features = 0;
  const bool mpi = library.h5.parallel &&
                   (library.h5.H5FDdriver_query(driver, &features) < 0 || (features & H5FD_FEAT_HAS_MPI) != 0);
  return mpi ? Driver::kMpi : Driver::kOther;
}

}  // namespace

ChunkCache describe_chunk_cache(const host::Api& h5, hid_t plist) {
  if (h5.default_dataset_access != nullptr && plist == *h5.default_dataset_access) return {};
  // The `unset` values are the H5D_CHUNK_CACHE_*_DEFAULT of a dapl that leaves the choice to the file.
  const auto get = [&]<typename Value>(const char* name, Value unset) {
    Value value = unset;
    return h5.H5Pget(plist, name, &value) < 0 || value == unset ? std::nullopt : std::optional(value);
  };
  return {.slots = get("rdcc_nslots", SIZE_MAX), .bytes = get("rdcc_nbytes", SIZE_MAX), .w0 = get("rdcc_w0", -1.0)};
}

File describe_file(const host::NativeFile& file, hid_t fapl) {
  const host::Api& h5 = file.library.h5;
  File described{.driver = driver_of(file.library, fapl), .chunk_cache = describe_chunk_cache(h5, fapl)};
  if (described.driver == Driver::kSec2) {
    std::size_t page_buffer = 0;
    described.page_buffer = h5.H5Pget_page_buffer_size(fapl, &page_buffer, nullptr, nullptr) < 0 || page_buffer > 0;
    if (const void* handle = file.driver_handle(fapl)) described.descriptor = *static_cast<const int*>(handle);
  } else if (described.driver == Driver::kMpi) {
    int collective = 1;
    h5.H5Pget(fapl, "collective_metadata_read", &collective);
    described.shared_metadata = collective > 0 || (file.intent().value_or(kWritable) & kWritable) != 0;
  }
  return described;
}

File describe_linked_file(const host::NativeFile& file, bool may_use_mpi) {
  const host::Api& h5 = file.library.h5;
  // H5Pset_elink_fapl can select MPI-IO even if no other file uses it.
  if (may_use_mpi || (h5.parallel && (file.pointer == nullptr || file.has_mpi_atomicity())))
    return {.driver = Driver::kMpi, .shared_metadata = true};
  return describe_file(file, host::Id(h5, file.copy_fapl()).get());
}

Access describe_access(const host::NativeFile& file) {
  const host::Capabilities& capabilities = file.library.capabilities;
  constexpr Access kUntested{.refuses_reads = Reason::untested_hdf5, .refuses_writes = Reason::untested_hdf5};
  if (!capabilities.reads() || file.pointer == nullptr) return kUntested;
  const std::optional<unsigned> intent = file.intent();
  if (!intent) return kUntested;
  const Swmr swmr = (*intent & kSwmrWrite) != 0  ? Swmr::kWriter
                    : (*intent & kSwmrRead) != 0 ? Swmr::kReader
                                                 : Swmr::kOff;
  // What a refresh does to a dataset is known only for the versions whose writable files are served.
  if (!capabilities.writable_files && (*intent & (kWritable | kSwmr)) != 0) return kUntested;
  if ((*intent & kWritable) == 0) return {.refuses_writes = Reason::read_only, .swmr = swmr};
  if (!capabilities.writes) return {.refuses_writes = Reason::untested_hdf5, .swmr = swmr};
  return {.swmr = swmr};
}

}  // namespace h5jet::describe
