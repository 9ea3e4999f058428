// An HDF5 library that the command has loaded.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "connector/host/library.h"

// What the command needs beyond the connector's functions.
#define H5JET_COMMAND_FUNCTIONS(X) \
  X(H5open)                        \
  X(H5close)                       \
  X(H5Aget_space)                  \
  X(H5Aget_storage_size)           \
  X(H5Aget_type)                   \
  X(H5Aiterate2)                   \
  X(H5Aopen)                       \
  X(H5Aread)                       \
  X(H5Dchunk_iter)                 \
  X(H5Dcreate2)                    \
  X(H5Dget_chunk_storage_size)     \
  X(H5Dget_offset)                 \
  X(H5Dget_space)                  \
  X(H5Dget_storage_size)           \
  X(H5Dget_type)                   \
  X(H5Dopen2)                      \
  X(H5Fflush)                      \
  X(H5Fget_create_plist)           \
  X(H5Fget_file_image)             \
  X(H5Fget_free_sections)          \
  X(H5Fget_name)                   \
  X(H5Fget_info2)                  \
  X(H5Fopen)                       \
  X(H5Lget_val)                    \
  X(H5Lunpack_elink_val)           \
  X(H5Lvisit2)                     \
  X(H5Oget_info3)                  \
  X(H5Oget_native_info)            \
  X(H5Oopen)                       \
  X(H5Ovisit3)                     \
  X(H5Pset_file_image)             \
  X(H5Tarray_create2)              \
  X(H5Tregister)

namespace h5jet::tools {

std::string version_text(const host::Version& version);

// Like dlopen, but it also finds the libraries that this one needs in its own folder. Throws if it fails.
void* load_library(const std::string& path);

// Found in a child process. Throws if this is no HDF5 library, or if it cannot be loaded.
host::Version version_of(const std::string& path);

// The first library of 1.14 or later that `choice` stands for, or else that the environment has. Throws if none.
std::string choose_library(const std::string& choice);

struct Object {
  std::string path;
  H5O_info2_t info;
};

struct Library : host::Api {
  // Initialises HDF5 without h5jet, and with the filter plugins that programs using this library would find.
  static Library stock(const std::string& path);

  // Initialises HDF5 with the current environment variables.
  explicit Library(const std::string& library_path);

  // These throw with `what` and HDF5's own cause if the result is negative.
  void check(std::int64_t result, const std::string& what) const;
  [[nodiscard]] host::Id own(hid_t id, const std::string& what) const;

  // Opens the file read-only.
  [[nodiscard]] host::Id open(const std::string& file) const;

  // The file that holds an object, as HDF5 named it when opening it.
  [[nodiscard]] std::string file_name(hid_t object) const;

  // Lists each object in a file or below a group once, under the first path that reaches it. Follows only hard links.
  [[nodiscard]] std::vector<Object> objects(hid_t file) const;

  // The value of a data symbol, such as H5T_NATIVE_INT_g.
  [[nodiscard]] hid_t constant(const char* name) const;

  std::string path;
  host::Version version;
  void* handle;
#define H5JET_POINTER(name) decltype(&::name) name = nullptr;
  H5JET_COMMAND_FUNCTIONS(H5JET_POINTER)
#undef H5JET_POINTER
};

}  // namespace h5jet::tools
