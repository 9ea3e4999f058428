#include "connector/describe/vlen.h"

#include "connector/describe/type_origin.h"

namespace h5jet::describe {

std::optional<VlenKind> vlen_kind(const host::Api& h5, hid_t type) {
  const H5T_class_t kind = h5.H5Tget_class(type);
  if (kind == H5T_VLEN) return VlenKind::kSequence;
  if (kind == H5T_STRING && h5.H5Tis_variable_str(type) > 0) return VlenKind::kString;
  return std::nullopt;
}

// The type as it is in the file has no identifier, so this asks about another pair of the same classes.
bool hdf5_converts_vlen(const host::Api& h5, hid_t vlen_type) {
  const host::Id other(h5, h5.H5Tvlen_create(vlen_type));
  H5T_cdata_t* path = nullptr;
  const H5T_conv_t function = other ? h5.H5Tfind(vlen_type, other.get(), &path) : nullptr;
  return function != nullptr && origin_of(h5, function) == Origin::kHdf5;
}

std::optional<Heap> describe_heap(const host::NativeFile& native, const File& file) {
  // The newest bytes of a collection may be only in HDF5's metadata cache, its page buffer, or a cache image.
  if (file.descriptor < 0 || file.page_buffer || (native.intent().value_or(kWritable) & (kWritable | kSwmr)) != 0 ||
      native.may_have_cache_image()) {
    return std::nullopt;
  }
  const host::Api& h5 = native.library.h5;
  const host::Id fcpl(h5, native.copy_fcpl());
  std::size_t address_size = 0;
  std::size_t length_size = 0;
  hsize_t user_block = 0;
  if (!fcpl || h5.H5Pget_sizes(fcpl.get(), &address_size, &length_size) < 0 ||
      h5.H5Pget_userblock(fcpl.get(), &user_block) < 0) {
    return std::nullopt;
  }
  const std::optional<codec::HeapFormat> format = codec::HeapFormat::make(address_size, length_size);
  const std::optional<haddr_t> end = native.end_of_allocation();
  if (!format || !end || *end < user_block) return std::nullopt;
  return Heap{.format = *format, .base = user_block, .end = *end - user_block};
}

std::optional<VlenAllocator> describe_allocator(const host::Library& library, hid_t dxpl) {
  VlenAllocator allocator;
  const bool known = dxpl == library.default_transfer ||
                     library.h5.H5Pget_vlen_mem_manager(dxpl, &allocator.allocate, &allocator.allocate_info,
                                                        &allocator.free, &allocator.free_info) >= 0;
  return known ? std::optional(allocator) : std::nullopt;
}

}  // namespace h5jet::describe
