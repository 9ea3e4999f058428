// Plain calls on the native connector's objects, which have no identifier to use with HDF5's API.
// One that fails prints nothing and leaves its errors on the stack.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "base/bytes.h"
#include "connector/host/library.h"

namespace h5jet::host {

using Token = std::array<std::uint8_t, H5O_MAX_TOKEN_SIZE>;

struct Identity {
  unsigned long file = 0;  // H5O_info2_t::fileno, which HDF5 never reuses
  Token token{};
};

// What a program's H5Dwrite_chunk asks for.
struct DirectWrite {
  const hsize_t* offset = nullptr;
  std::uint32_t mask = 0;
};
DirectWrite direct_write_of(const H5VL_optional_args_t& call) noexcept;

// A file, group, dataset, committed datatype or attribute.
struct Object {
  const Library& library;
  void* pointer = nullptr;
  H5I_type_t type = H5I_BADID;

  // This reads the object's header, which in an MPI file can be a collective call.
  [[nodiscard]] std::optional<Identity> identity() const;
  // Reads the header too, except for a file, or for a dataset whose `NativeDataset::file` is known.
  [[nodiscard]] std::optional<unsigned long> file_number() const;
  [[nodiscard]] std::string file_name() const;
  [[nodiscard]] std::string path() const;

  // As H5Oopen_by_token. Null if that fails, or finds anything but a dataset in the file of `identity`.
  [[nodiscard]] void* open_dataset(const Identity& identity) const;
  bool flush_file() const;
};

// With a null `pointer`, every member fails.
struct NativeFile {
  const Library& library;
  void* pointer = nullptr;

  [[nodiscard]] std::optional<unsigned> intent() const;
  [[nodiscard]] hid_t copy_fapl() const;  // collective for an MPI file
  [[nodiscard]] hid_t copy_fcpl() const;
  [[nodiscard]] std::optional<std::uint64_t> user_block() const;  // its size
  // Takes space for values from HDF5, for good. Needs `Api::allocate_in_file`.
  [[nodiscard]] std::optional<haddr_t> allocate_raw_data(hsize_t size) const;
  // Through the file's driver, from an address that counts from the superblock. Needs `Api::read_block`.
  [[nodiscard]] bool read_raw_data(haddr_t address, Bytes buffer) const;
  [[nodiscard]] std::optional<haddr_t> end_of_allocation() const;
  [[nodiscard]] bool may_have_cache_image() const;  // of the metadata cache; true if that cannot be found out
  [[nodiscard]] bool has_mpi_atomicity() const;     // true for any MPI-IO file, whether the mode is on or off
  [[nodiscard]] void* driver_handle(hid_t fapl) const;

  // As H5Dopen2 from the root group. Null if that fails.
  [[nodiscard]] void* open_dataset(const char* path, hid_t dapl) const;
  // True only if H5Lexists succeeds, and finds no link.
  [[nodiscard]] bool lacks_link(const char* path) const;

  // Looks for a source file of one of this file's virtual datasets with HDF5's own search, and opens it with this
  // file's intent. Empty on an error; a null pointer if it is missing, or no descriptor is free. After
  // `release_source_file` it stays open as long as one of its objects.
  [[nodiscard]] std::optional<NativeFile> open_source_file(const char* name, const char* prefix, hid_t fapl) const;
  void release_source_file(const NativeFile& source) const;
};

struct NativeDataset {
  const Library& library;
  void* pointer = nullptr;

  [[nodiscard]] Object object() const { return {.library = library, .pointer = pointer, .type = H5I_DATASET}; }
  [[nodiscard]] NativeFile file() const;  // its pointer is null if `Probes::file_of` cannot find it
  // Its path, or its address as in "#800" if it is anonymous, deleted or reached by a reference. Asked for the path of
  // such a dataset, HDF5 searches the whole file, which is slow, and under MPI can be a collective call.
  [[nodiscard]] std::string name() const;
  [[nodiscard]] hid_t copy_dcpl() const;
  // H5D_shared_t::dcpl_id, or a negative identifier. Do not change or close it, or ask it for the fill value. It is
  // complete only if its layout is H5D_CHUNKED. This saves H5Dget_create_plist, which costs half of a tiny read.
  [[nodiscard]] hid_t borrowed_dcpl() const;
  [[nodiscard]] hid_t copy_dapl() const;
  [[nodiscard]] hid_t space() const;
  [[nodiscard]] hid_t type() const;
  // As H5Dget_offset: from the start of the file. Empty unless the dataset is contiguous and allocated.
  [[nodiscard]] std::optional<haddr_t> contiguous_offset() const;
  [[nodiscard]] std::optional<hsize_t> storage_size() const;
  [[nodiscard]] std::optional<H5D_chunk_index_t> index_type() const;
  bool close() const;

  // 0 for a chunk that is not allocated. `offset` is that of the chunk's first element.
  [[nodiscard]] std::optional<std::size_t> chunk_size(const hsize_t* offset) const;
  bool read_chunk(const hsize_t* offset, Bytes stored, std::uint32_t& mask) const;
  bool write_chunk(const hsize_t* offset, ConstBytes stored, std::uint32_t mask) const;
  // Flushes the dataset's own chunk cache first.
  bool iterate_chunks(H5D_chunk_iter_op_t visit, void* data) const;
  // Writes the dirty chunks of HDF5's own cache, and no metadata.
  [[nodiscard]] bool store_cached_chunks() const;

  bool read(hid_t type, hid_t memory_space, hid_t file_space, void* buffer) const;
  bool write(hid_t type, hid_t memory_space, hid_t file_space, const void* buffer) const;

 private:
  bool optional(int operation, void* arguments) const;
};

}  // namespace h5jet::host
