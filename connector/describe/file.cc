#include "connector/describe/file.h"

namespace h5jet::describe {
namespace {

bool uses_mpi(const host::NativeFile& file) {
  const host::Api& h5 = file.library.h5;
  if (!h5.parallel) return false;
  const host::Id list(h5, file.access_list());
  unsigned long features = 0;
  return !list || h5.H5FDdriver_query(h5.H5Pget_driver(list.get()), &features) < 0 ||
         (features & H5FD_FEAT_HAS_MPI) != 0;
}

}  // namespace

Access describe_access(const host::NativeFile& file) {
  const unsigned intent = file.intent().value_or(kSwmr);
  if ((intent & kSwmr) != 0) return {.refuses_reads = Reason::swmr, .refuses_writes = Reason::swmr};
  if ((intent & kWritable) == 0) return {.refuses_writes = Reason::read_only};
  if (uses_mpi(file)) return {.refuses_reads = Reason::mpi, .refuses_writes = Reason::mpi};
  return {};
}

bool switch_to_sec2(const host::Api& h5, hid_t access_list) {
  const hid_t driver = h5.H5Pget_driver(access_list);
  return h5.H5Pset_fapl_sec2(access_list) >= 0 && h5.H5Pget_driver(access_list) == driver;
}

int shared_descriptor(const host::NativeFile& file) {
  const host::Api& h5 = file.library.h5;
  const host::Id list(h5, file.access_list());
  std::size_t page_buffer = 0;
  if (!list || h5.H5Pget_page_buffer_size(list.get(), &page_buffer, nullptr, nullptr) < 0 || page_buffer > 0) return -1;
  if (!switch_to_sec2(h5, list.get())) return -1;
  const void* handle = file.driver_handle(list.get());
  return handle == nullptr ? -1 : *static_cast<const int*>(handle);
}

std::optional<float> own_w0(const host::Api& h5, hid_t access_list) {
  double w0 = -1;  // a dataset's list has this until the program sets it
  if (h5.H5Pget(access_list, "rdcc_w0", &w0) < 0 || w0 < 0) return std::nullopt;
  return static_cast<float>(w0);
}

}  // namespace h5jet::describe
