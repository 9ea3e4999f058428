#include "connector/driver/hole_check.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>
#include <vector>

#include "freespace/object_header.h"
#include "h5jet/record.h"

namespace h5jet::driver {
namespace {

constexpr std::uint64_t kSmallestHeader = 16;
constexpr std::size_t kMostExtents = std::size_t{1} << 22U;

struct Walk {
  host::Object file;
  unsigned long file_number;
  std::uint64_t base;
  freespace::ObjectHeaders headers;
  std::span<const freespace::Range> holes;
  bool overlap = false;
  std::vector<freespace::Range> extents;  // of all that was met, with neighbours joined
  bool has_all_extents = true;

  // As HDF5's iterations expect: 0 to go on, more to stop, and less for an error.
  int meet(freespace::Range live) {
    overlap |= freespace::overlaps(holes, live);
    keep(live);
    return overlap ? 1 : 0;
  }

  void keep(freespace::Range live) noexcept {
    if (live.empty() || !has_all_extents) return;
    if (!extents.empty() && extents.back().end() == live.offset) {
      extents.back().size += live.size;
      return;
    }
    try {
      extents.push_back(live);
      has_all_extents = extents.size() < kMostExtents;
    } catch (const std::bad_alloc&) {
      has_all_extents = false;
    }
  }

  // An object whose count of links is too low is met twice, and so fails this too.
  bool objects_are_disjoint() {
    std::ranges::sort(extents);
    const auto collide = [](freespace::Range a, freespace::Range b) { return a.end() > b.offset; };
    return has_all_extents && std::ranges::adjacent_find(extents, collide) == extents.end();
  }
};

int meet_chunk(const hsize_t*, unsigned, haddr_t address, hsize_t size, void* data) {
  Walk& walk = *static_cast<Walk*>(data);
  const bool relative = !walk.file.library.capabilities.absolute_chunk_addresses;
  return address == HADDR_UNDEF ? 0 : walk.meet({relative ? address + walk.base : address, size});
}

// Empty unless the dataset is contiguous, allocated and inside the file.
std::optional<freespace::Range> contiguous_storage(const host::NativeDataset& dataset) {
  haddr_t address = HADDR_UNDEF;
  H5VL_native_dataset_optional_args_t details;
  details.get_offset.offset = &address;
  H5VL_optional_args_t ask_address{.op_type = H5VL_NATIVE_DATASET_GET_OFFSET, .args = &details};
  hsize_t size = 0;
  H5VL_dataset_get_args_t ask_size{.op_type = H5VL_DATASET_GET_STORAGE_SIZE};
  ask_size.args.get_storage_size.storage_size = &size;

  const H5VL_dataset_class_t& native = dataset.library.native->dataset_cls;
  const hid_t transfer = dataset.library.default_transfer;
  if (native.optional(dataset.pointer, &ask_address, transfer, nullptr) < 0) return std::nullopt;
  if (address == HADDR_UNDEF) return freespace::Range{};
  if (native.get(dataset.pointer, &ask_size, transfer, nullptr) < 0) return std::nullopt;
  return freespace::Range{address, size};
}

bool meet_storage(const host::NativeDataset& dataset, Walk& walk) {
  // H5Dget_offset comes first, because H5Pget_layout needs a copy of the dcpl, which costs more than all the rest.
  const std::optional<freespace::Range> contiguous = contiguous_storage(dataset);
  if (!contiguous) return false;
  if (!contiguous->empty()) {
    walk.meet(*contiguous);
    return true;
  }
  const host::Api& h5 = dataset.library.h5;
  const host::Id list(h5, dataset.copy_dcpl());
  const H5D_layout_t layout = list ? h5.H5Pget_layout(list.get()) : H5D_LAYOUT_ERROR;
  if (layout == H5D_CHUNKED) return dataset.iterate_chunks(meet_chunk, &walk);
  return layout == H5D_CONTIGUOUS || layout == H5D_COMPACT || layout == H5D_VIRTUAL;
}

herr_t meet_object(hid_t, const char*, const H5O_info2_t* info, void* data) {
  Walk& walk = *static_cast<Walk*>(data);
  if (info->fileno != walk.file_number) return -1;  // a mounted file hides objects
  host::Identity identity{.file = info->fileno};
  std::memcpy(identity.token.data(), &info->token, identity.token.size());
  // A native token is the header's address.
  const ConstRecordView token(std::as_bytes(std::span(identity.token)), std::endian::little);
  const auto address = token.get<std::uint64_t>(0);
  if (walk.meet({walk.base + address, kSmallestHeader}) != 0) return 1;
  if (info->type != H5O_TYPE_DATASET) return 0;
  if (const std::optional<freespace::Range> storage = walk.headers.contiguous_storage(address))
    return walk.meet(*storage);

  const host::NativeDataset dataset{.library = walk.file.library, .pointer = walk.file.open_dataset(identity)};
  if (dataset.pointer == nullptr) return -1;
  const bool seen = meet_storage(dataset, walk);
  dataset.close();
  if (!seen) return -1;
  return walk.overlap ? 1 : 0;
}

}  // namespace

freespace::Verdict check_holes(const host::NativeFile& file, const freespace::Disk& disk, std::uint64_t base,
                               std::span<const freespace::Range> holes) noexcept {
  const host::Object root{.library = file.library, .pointer = file.pointer, .type = H5I_FILE};
  Walk walk{.file = root,
            .file_number = root.file_number().value_or(0),
            .base = base,
            .headers = {disk, base},
            .holes = holes};
  H5VL_object_specific_args_t visit{.op_type = H5VL_OBJECT_VISIT};
  visit.args.visit = {.idx_type = H5_INDEX_NAME,
                      .order = H5_ITER_NATIVE,
                      .fields = H5O_INFO_BASIC,
                      .op = meet_object,
                      .op_data = &walk};
  const H5VL_loc_params_t self{.obj_type = H5I_FILE, .type = H5VL_OBJECT_BY_SELF};
  const herr_t status =
      file.library.native->object_cls.specific(file.pointer, &self, &visit, file.library.default_transfer, nullptr);
  if (walk.overlap) return freespace::Verdict::overlap;
  if (status != 0) return freespace::Verdict::unknown;
  return walk.objects_are_disjoint() ? freespace::Verdict::sound : freespace::Verdict::clear;
}

}  // namespace h5jet::driver
