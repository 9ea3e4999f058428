// The file that all ranks open together, and whole reads and writes of its datasets.
#pragma once

#include <hdf5.h>

#include <array>
#include <numeric>

#include "collectives.h"

#define MUST(call) must(call, #call)

template <typename Status>
Status must(Status status, const char* call) {
  if (status < 0) give_up(std::string(call) + " failed");
  return status;
}

// Every dataset has this many integers, and a chunked one has them in four chunks.
constexpr hsize_t kLength = 400;
constexpr hsize_t kChunk = 100;
using Values = std::array<int, kLength>;

inline Values counting_from(int first) {
  Values values{};
  std::iota(values.begin(), values.end(), first);
  return values;
}

inline hid_t open_shared(bool writable, bool collective_metadata) {
  const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
  MUST(H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL));
  MUST(H5Pset_all_coll_metadata_ops(access, collective_metadata));
  MUST(H5Pset_coll_metadata_write(access, collective_metadata));
  const hid_t file = MUST(H5Fopen("shared.h5", writable ? H5F_ACC_RDWR : H5F_ACC_RDONLY, access));
  MUST(H5Pclose(access));
  return file;
}

// The sum of the values, or -1 if the read fails.
inline long read_sum(hid_t dataset, hid_t transfer = H5P_DEFAULT) {
  Values values{};
  if (H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, transfer, values.data()) < 0) return -1;
  return std::accumulate(values.begin(), values.end(), 0L);
}

inline herr_t write_from(int first, hid_t dataset, hid_t transfer = H5P_DEFAULT) {
  return H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, transfer, counting_from(first).data());
}
