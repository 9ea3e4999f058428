#include "connector/host/native.h"

#include <cstring>
#include <limits>

#include "connector/host/errors.h"

namespace h5jet::host {
namespace {

// An API context (H5CX) caches each dxpl property once it is read. Without a context of their own, h5jet's calls would
// leave default values there, and the program's call would lose its data transform or its callbacks.
class OwnContext {
 public:
  explicit OwnContext(const Api& h5)
      : h5_(h5), open_((h5.open_lib_context != nullptr ? h5.open_lib_context(&context_) : h5.start_lib_state()) >= 0) {}
  OwnContext(const OwnContext&) = delete;
  OwnContext& operator=(const OwnContext&) = delete;
  ~OwnContext() {
    if (open_) h5_.open_lib_context != nullptr ? h5_.close_lib_context(context_) : h5_.finish_lib_state();
  }
  explicit operator bool() const { return open_; }

 private:
  const Api& h5_;
  void* context_ = nullptr;
  bool open_;
};

// H5VL_native_dataset_chunk_read_t and _write_t, which differ between HDF5 1.14 and 2, for any version of the headers.
struct ChunkRead {
  const hsize_t* offset;
  std::uint32_t mask;
  void* buffer;
  std::size_t* buffer_size;  // only in HDF5 2
};
template <typename Size>
struct ChunkWrite {
  const hsize_t* offset;
  std::uint32_t mask;
  Size size;
  const void* buffer;
};

H5VL_loc_params_t self(H5I_type_t type) { return {.obj_type = type, .type = H5VL_OBJECT_BY_SELF}; }

// `ask` fills a buffer of the given size and sets the name's full length.
template <typename Ask>
std::string name_from(const Ask& ask) {
  std::size_t length = 0;
  if (!ask(nullptr, 0, &length)) return {};
  std::string name(length, '\0');
  return ask(name.data(), length + 1, &length) ? name : std::string();
}

hid_t dataset_property(const NativeDataset& dataset, H5VL_dataset_get_t property) {
  H5VL_dataset_get_args_t arguments{.op_type = property};
  const Library& library = dataset.library;
  const bool got = library.native->dataset_cls.get(dataset.pointer, &arguments, library.default_transfer, nullptr) >= 0;
  return got ? arguments.args.get_dcpl.dcpl_id : H5I_INVALID_HID;  // the union's other members match
}

bool file_get(const NativeFile& file, H5VL_file_get_args_t& arguments) {
  const Library& library = file.library;
  return file.pointer != nullptr &&
         library.native->file_cls.get(file.pointer, &arguments, library.default_transfer, nullptr) >= 0;
}

bool file_optional(const NativeFile& file, int operation, void* details) {
  if (file.pointer == nullptr) return false;
  H5VL_optional_args_t arguments{.op_type = operation, .args = details};
  return file.library.native->file_cls.optional(file.pointer, &arguments, file.library.default_transfer, nullptr) >= 0;
}

}  // namespace

DirectWrite direct_write_of(const H5VL_optional_args_t& call) noexcept {
  ChunkWrite<std::uint32_t> arguments{};  // the members before the size are the same in every version
  std::memcpy(&arguments, call.args, sizeof arguments);
  return {.offset = arguments.offset, .mask = arguments.mask};
}

std::optional<Identity> Object::identity() const {
  H5O_info2_t info;
  H5VL_object_get_args_t arguments{.op_type = H5VL_OBJECT_GET_INFO};
  arguments.args.get_info = {.fields = H5O_INFO_BASIC, .oinfo = &info};
  const H5VL_loc_params_t location = self(type);
  if (library.native->object_cls.get(pointer, &location, &arguments, library.default_transfer, nullptr) < 0) return {};
  Identity identity{.file = info.fileno};
  std::memcpy(identity.token.data(), &info.token, identity.token.size());
  return identity;
}

std::optional<unsigned long> Object::file_number() const {
  void* file = type == H5I_FILE ? pointer : type == H5I_DATASET ? library.probes.file_of(library, pointer) : nullptr;
  if (file == nullptr) {
    const std::optional<Identity> found = identity();
    return found ? std::optional(found->file) : std::nullopt;
  }
  unsigned long number = 0;
  H5VL_file_get_args_t arguments{.op_type = H5VL_FILE_GET_FILENO};
  arguments.args.get_fileno.fileno = &number;
  if (library.native->file_cls.get(file, &arguments, library.default_transfer, nullptr) < 0) return {};
  return number;
}

std::string Object::file_name() const {
  return name_from([this](char* buffer, std::size_t size, std::size_t* length) {
    H5VL_file_get_args_t arguments{.op_type = H5VL_FILE_GET_NAME};
    arguments.args.get_name = {.type = type, .buf_size = size, .buf = buffer, .file_name_len = length};
    return library.native->file_cls.get(pointer, &arguments, library.default_transfer, nullptr) >= 0;
  });
}

std::string Object::path() const {
  return name_from([this](char* buffer, std::size_t size, std::size_t* length) {
    H5VL_object_get_args_t arguments{.op_type = H5VL_OBJECT_GET_NAME};
    arguments.args.get_name = {.buf_size = size, .buf = buffer, .name_len = length};
    const H5VL_loc_params_t location = self(type);
    return library.native->object_cls.get(pointer, &location, &arguments, library.default_transfer, nullptr) >= 0;
  });
}

void* Object::open_dataset(const Identity& identity) const {
  const OwnContext context(library.h5);
  if (!context) return nullptr;
  H5O_token_t token;
  std::memcpy(&token, identity.token.data(), identity.token.size());
  H5VL_loc_params_t location{.obj_type = type, .type = H5VL_OBJECT_BY_TOKEN};
  location.loc_data.loc_by_token.token = &token;
  H5I_type_t opened = H5I_BADID;
  const H5VL_class_t& native = library.native;
  void* object = native.object_cls.open(pointer, &location, &opened, library.default_transfer, nullptr);
  if (object == nullptr) return nullptr;
  const NativeDataset dataset{.library = library, .pointer = object};
  if (opened == H5I_DATASET && dataset.object().file_number() == identity.file) return object;
  const auto close = opened == H5I_DATASET ? native.dataset_cls.close
                     : opened == H5I_GROUP ? native.group_cls.close
                                           : native.datatype_cls.close;
  close(object, library.default_transfer, nullptr);
  return nullptr;
}

bool Object::flush_file() const {
  H5VL_file_specific_args_t arguments{.op_type = H5VL_FILE_FLUSH,
                                      .args = {.flush = {.obj_type = type, .scope = H5F_SCOPE_LOCAL}}};
  const OwnContext context(library.h5);
  return library.native->file_cls.specific(pointer, &arguments, library.default_transfer, nullptr) >= 0;
}

std::optional<unsigned> NativeFile::intent() const {
  unsigned flags = 0;
  H5VL_file_get_args_t arguments{.op_type = H5VL_FILE_GET_INTENT};
  arguments.args.get_intent.flags = &flags;
  return file_get(*this, arguments) ? std::optional(flags) : std::nullopt;
}

hid_t NativeFile::copy_fapl() const {
  H5VL_file_get_args_t arguments{.op_type = H5VL_FILE_GET_FAPL};
  return file_get(*this, arguments) ? arguments.args.get_fapl.fapl_id : H5I_INVALID_HID;
}

hid_t NativeFile::copy_fcpl() const {
  H5VL_file_get_args_t arguments{.op_type = H5VL_FILE_GET_FCPL};
  return file_get(*this, arguments) ? arguments.args.get_fcpl.fcpl_id : H5I_INVALID_HID;
}

std::optional<std::uint64_t> NativeFile::user_block() const {
  hsize_t size = 0;
  const bool known = library.h5.H5Pget_userblock(Id(library.h5, copy_fcpl()).get(), &size) >= 0;
  return known ? std::optional(size) : std::nullopt;
}

std::optional<haddr_t> NativeFile::allocate_raw_data(hsize_t size) const {
  const OwnContext context(library.h5);
  const haddr_t address = context ? library.h5.allocate_in_file(pointer, H5FD_MEM_DRAW, size) : HADDR_UNDEF;
  return address != HADDR_UNDEF ? std::optional(address) : std::nullopt;
}

bool NativeFile::read_raw_data(haddr_t address, Bytes buffer) const {
  const OwnContext context(library.h5);
  return context && pointer != nullptr &&
         library.h5.read_block(pointer, H5FD_MEM_DRAW, address, buffer.size(), buffer.data()) >= 0;
}

std::optional<haddr_t> NativeFile::end_of_allocation() const {
  haddr_t end = HADDR_UNDEF;
  H5VL_native_file_optional_args_t details;
  details.get_eoa.eoa = &end;
  return file_optional(*this, H5VL_NATIVE_FILE_GET_EOA, &details) ? std::optional(end) : std::nullopt;
}

bool NativeFile::may_have_cache_image() const {
  haddr_t address = HADDR_UNDEF;
  hsize_t size = 0;
  H5VL_native_file_optional_args_t details;
  details.get_mdc_image_info = {.addr = &address, .len = &size};
  return !file_optional(*this, H5VL_NATIVE_FILE_GET_MDC_IMAGE_INFO, &details) || address != HADDR_UNDEF;
}

bool NativeFile::has_mpi_atomicity() const {
  constexpr int kGetMpiAtomicity = 26;  // H5VL_NATIVE_FILE_GET_MPI_ATOMICITY, which serial headers lack
  bool mode = false;
  bool* details = &mode;
  return file_optional(*this, kGetMpiAtomicity, static_cast<void*>(&details));
}

void* NativeFile::driver_handle(hid_t fapl) const {
  void* handle = nullptr;
  H5VL_native_file_optional_args_t details;
  details.get_vfd_handle = {.fapl_id = fapl, .file_handle = &handle};
  return file_optional(*this, H5VL_NATIVE_FILE_GET_VFD_HANDLE, &details) ? handle : nullptr;
}

void* NativeFile::open_dataset(const char* path, hid_t dapl) const {
  const OwnContext context(library.h5);
  if (!context || pointer == nullptr) return nullptr;
  const H5VL_loc_params_t location = self(H5I_FILE);
  return library.native->dataset_cls.open(pointer, &location, path, dapl, library.default_transfer, nullptr);
}

bool NativeFile::lacks_link(const char* path) const {
  const OwnContext context(library.h5);
  H5VL_loc_params_t location{.obj_type = H5I_FILE, .type = H5VL_OBJECT_BY_NAME};
  location.loc_data.loc_by_name = {.name = path, .lapl_id = H5P_DEFAULT};
  bool exists = true;
  H5VL_link_specific_args_t arguments{.op_type = H5VL_LINK_EXISTS};
  arguments.args.exists.exists = &exists;
  return context && pointer != nullptr &&
         library.native->link_cls.specific(pointer, &location, &arguments, library.default_transfer, nullptr) >= 0 &&
         !exists;
}

// Not the native connector's `open`: its `close` fails for a writable file that is open twice and has no identifier.
std::optional<NativeFile> NativeFile::open_source_file(const char* name, const char* prefix, hid_t fapl) const {
  constexpr int kVirtualPrefix = 0;  // H5F_PREFIX_VDS
  const std::optional<unsigned> flags = intent();
  const OwnContext context(library.h5);
  void* found = nullptr;
  if (!library.capabilities.opens_source_files || !flags || !context ||
      library.h5.search_for_file(true, &found, pointer, kVirtualPrefix, prefix, name, *flags, fapl) < 0) {
    return std::nullopt;
  }
  return NativeFile{.library = library, .pointer = found};
}

void NativeFile::release_source_file(const NativeFile& source) const {
  const OwnContext context(library.h5);
  library.h5.release_found_file(pointer, source.pointer);
}

// Not H5VL_OBJECT_GET_FILE, which sets H5F_t::id_exists, so that the file would never close.
NativeFile NativeDataset::file() const {
  return {.library = library, .pointer = library.probes.file_of(library, pointer)};
}

std::string NativeDataset::name() const {
  // The first members of H5D_t.
  struct Dataset {
    const void* file;
    haddr_t address;
    bool holds_file;
    const void* full_path;
    const void* user_path;
  };
  if (!library.capabilities.private_structures) return library.h5.parallel ? "" : object().path();
  const Dataset& dataset = *static_cast<const Dataset*>(pointer);
  return dataset.user_path != nullptr ? object().path() : '#' + std::to_string(dataset.address);
}

hid_t NativeDataset::copy_dcpl() const {
  const OwnContext context(library.h5);  // copying the list converts its fill value
  return context ? dataset_property(*this, H5VL_DATASET_GET_DCPL) : H5I_INVALID_HID;
}

hid_t NativeDataset::borrowed_dcpl() const {
  // The first members of H5D_shared_t and of H5D_t.
  struct Shared {
    std::size_t open_count;
    bool closing;
    hid_t type_id;
    const void* type;
    const void* space;
    hid_t dcpl;
  };
  struct Dataset {
    std::array<const void*, 6> location_and_path;
    const Shared* shared;
  };
  const Api& h5 = library.h5;
  if (!library.capabilities.private_structures) return H5I_INVALID_HID;
  const Shared& shared = *static_cast<const Dataset*>(pointer)->shared;
  if (shared.type == nullptr || h5.inner->object(shared.type_id, H5I_DATATYPE) != shared.type) return H5I_INVALID_HID;
  // HDF5 2 copies the layout into the dcpl only in H5Dget_create_plist.
  if (library.capabilities.dcpl_lacks_layout && (!index_type() || h5.flush_layout_to_dcpl(pointer) < 0))
    return H5I_INVALID_HID;
  return h5.inner->object(shared.dcpl, H5I_GENPROP_LST) != nullptr ? shared.dcpl : H5I_INVALID_HID;
}

hid_t NativeDataset::copy_dapl() const { return dataset_property(*this, H5VL_DATASET_GET_DAPL); }

hid_t NativeDataset::space() const { return dataset_property(*this, H5VL_DATASET_GET_SPACE); }

// In the context of the program's call, since only that lets HDF5 give a committed type an identifier.
hid_t NativeDataset::type() const { return dataset_property(*this, H5VL_DATASET_GET_TYPE); }

bool NativeDataset::close() const {
  const OwnContext context(library.h5);
  return library.native->dataset_cls.close(pointer, library.default_transfer, nullptr) >= 0;
}

bool NativeDataset::optional(int operation, void* arguments) const {
  const OwnContext context(library.h5);
  H5VL_optional_args_t call{.op_type = operation, .args = arguments};
  return context && library.native->dataset_cls.optional(pointer, &call, library.default_transfer, nullptr) >= 0;
}

std::optional<haddr_t> NativeDataset::contiguous_offset() const {
  haddr_t address = HADDR_UNDEF;
  H5VL_native_dataset_optional_args_t arguments;
  arguments.get_offset.offset = &address;
  const bool known = optional(H5VL_NATIVE_DATASET_GET_OFFSET, &arguments) && address != HADDR_UNDEF;
  return known ? std::optional(address) : std::nullopt;
}

std::optional<hsize_t> NativeDataset::storage_size() const {
  hsize_t size = 0;
  H5VL_dataset_get_args_t arguments{.op_type = H5VL_DATASET_GET_STORAGE_SIZE};
  arguments.args.get_storage_size.storage_size = &size;
  const bool got = library.native->dataset_cls.get(pointer, &arguments, library.default_transfer, nullptr) >= 0;
  return got ? std::optional(size) : std::nullopt;
}

std::optional<H5D_chunk_index_t> NativeDataset::index_type() const {
  H5D_chunk_index_t index = H5D_CHUNK_IDX_NTYPES;
  H5VL_native_dataset_optional_args_t arguments;
  arguments.get_chunk_idx_type.idx_type = &index;
  return optional(H5VL_NATIVE_DATASET_GET_CHUNK_INDEX_TYPE, &arguments) ? std::optional(index) : std::nullopt;
}

std::optional<std::size_t> NativeDataset::chunk_size(const hsize_t* offset) const {
  hsize_t size = 0;
  H5VL_native_dataset_optional_args_t arguments;
  arguments.get_chunk_storage_size = {.offset = offset, .size = &size};
  const auto ask = [&] { return optional(H5VL_NATIVE_DATASET_GET_CHUNK_STORAGE_SIZE, &arguments); };
  // Zero means that there is no index yet, which is also so while a dataset's only chunk waits in HDF5's own cache.
  if (ask() && (size > 0 || (store_cached_chunks() && ask()))) return size;
  // Only the error's text tells a missing chunk from an index that cannot be read.
  if (!library.probes.error_is_missing_chunk(library)) return std::nullopt;
  library.h5.H5Eclear2(H5E_DEFAULT);
  return 0;
}

bool NativeDataset::read_chunk(const hsize_t* offset, Bytes stored, std::uint32_t& mask) const {
  std::size_t size = stored.size();
  ChunkRead arguments{.offset = offset, .mask = 0, .buffer = stored.data(), .buffer_size = &size};
  const bool read = optional(H5VL_NATIVE_DATASET_CHUNK_READ, &arguments) && size == stored.size();
  mask = arguments.mask;
  return read;
}

bool NativeDataset::write_chunk(const hsize_t* offset, ConstBytes stored, std::uint32_t mask) const {
  const auto write_as = [&]<typename Size>(Size) {
    ChunkWrite<Size> arguments{offset, mask, static_cast<Size>(stored.size()), stored.data()};
    return stored.size() <= std::numeric_limits<Size>::max() && optional(H5VL_NATIVE_DATASET_CHUNK_WRITE, &arguments);
  };
  return library.capabilities.wide_direct_write_size ? write_as(std::size_t{}) : write_as(std::uint32_t{});
}

bool NativeDataset::store_cached_chunks() const {
  const H5D_chunk_iter_op_t stop = [](const hsize_t*, unsigned, haddr_t, hsize_t, void*) { return H5_ITER_STOP; };
  return iterate_chunks(stop, nullptr);
}

bool NativeDataset::iterate_chunks(H5D_chunk_iter_op_t visit, void* data) const {
  H5VL_native_dataset_optional_args_t arguments;
  arguments.chunk_iter = {.op = visit, .op_data = data};
  return optional(H5VL_NATIVE_DATASET_CHUNK_ITER, &arguments);
}

bool NativeDataset::read(hid_t type, hid_t memory_space, hid_t file_space, void* buffer) const {
  const OwnContext context(library.h5);
  void* dataset = pointer;
  return context && library.native->dataset_cls.read(1, &dataset, &type, &memory_space, &file_space,
                                                     library.default_transfer, &buffer, nullptr) >= 0;
}

bool NativeDataset::write(hid_t type, hid_t memory_space, hid_t file_space, const void* buffer) const {
  const OwnContext context(library.h5);
  void* dataset = pointer;
  return context && library.native->dataset_cls.write(1, &dataset, &type, &memory_space, &file_space,
                                                      library.default_transfer, &buffer, nullptr) >= 0;
}

}  // namespace h5jet::host
