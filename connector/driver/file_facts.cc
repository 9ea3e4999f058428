#include "connector/driver/file_facts.h"

#include <array>
#include <cstddef>

#include "connector/describe/file.h"

namespace h5jet::driver {
namespace {

constexpr unsigned kObjects = H5F_OBJ_DATASET | H5F_OBJ_GROUP | H5F_OBJ_DATATYPE | H5F_OBJ_ATTR;

bool get(const host::NativeFile& file, H5VL_file_get_args_t& arguments) {
  return file.library.native->file_cls.get(file.pointer, &arguments, file.library.default_transfer, nullptr) >= 0;
}

std::optional<std::size_t> count_identifiers(const host::NativeFile& file, unsigned types) {
  std::size_t count = 0;
  H5VL_file_get_args_t arguments{.op_type = H5VL_FILE_GET_OBJ_COUNT};
  arguments.args.get_obj_count = {.types = types, .count = &count};
  return get(file, arguments) ? std::optional(count) : std::nullopt;
}

// Fills `sections` as far as it goes, and gives the number of all.
std::optional<std::size_t> list_sections(const host::NativeFile& file, H5FD_mem_t type,
                                         std::vector<H5F_sect_info_t>& sections) {
  std::size_t count = 0;
  H5VL_native_file_optional_args_t details;
  details.get_free_sections = {.type = type,
                               .sect_info = sections.empty() ? nullptr : sections.data(),
                               .nsects = sections.size(),
                               .sect_count = &count};
  H5VL_optional_args_t arguments{.op_type = H5VL_NATIVE_FILE_GET_FREE_SECTIONS, .args = &details};
  const host::Library& library = file.library;
  const bool listed =
      library.native->file_cls.optional(file.pointer, &arguments, library.default_transfer, nullptr) >= 0;
  return listed ? std::optional(count) : std::nullopt;
}

}  // namespace

bool makes_cache_image(const host::Api& h5, hid_t fapl) {
  H5AC_cache_image_config_t image{.version = H5AC__CURR_CACHE_IMAGE_CONFIG_VERSION, .generate_image = true};
  h5.H5Pget_mdc_image_config(fapl, &image);
  return image.generate_image;
}

std::optional<SpaceCounter> reason_to_skip(const host::NativeFile& file, bool cache_image) {
  if ((file.intent().value_or(describe::kSwmr) & describe::kSwmr) != 0) return SpaceCounter::skipped_swmr;

  const host::Api& h5 = file.library.h5;
  const host::Id creation(h5, file.copy_fcpl());
  H5F_fspace_strategy_t strategy = H5F_FSPACE_STRATEGY_NTYPES;
  bool persists = true;
  h5.H5Pget_file_space_strategy(creation.get(), &strategy, &persists, nullptr);
  if (strategy != H5F_FSPACE_STRATEGY_FSM_AGGR || persists) return SpaceCounter::skipped_strategy;

  // Short addresses might not reach the ledger, and a cache image is allocated after the last look at the file.
  std::size_t address_size = 0;
  h5.H5Pget_sizes(creation.get(), &address_size, nullptr);
  if (address_size < sizeof(haddr_t) || cache_image) return SpaceCounter::skipped_format;
  return std::nullopt;
}

std::optional<std::vector<freespace::Range>> free_sections(const host::NativeFile& file, H5FD_mem_t type) {
  std::vector<H5F_sect_info_t> sections;
  const std::optional<std::size_t> count = list_sections(file, type, sections);
  sections.resize(count.value_or(0));
  if (!count || (*count > 0 && list_sections(file, type, sections) != count)) return std::nullopt;
  std::vector<freespace::Range> holes;
  holes.reserve(sections.size());
  for (const H5F_sect_info_t& section : sections) holes.push_back({section.addr, section.size});
  return holes;
}

std::vector<void*> objects_holding(const host::NativeFile& file) {
  std::vector<hid_t> ids(count_identifiers(file, kObjects | H5F_OBJ_LOCAL).value_or(0));
  std::size_t count = 0;
  H5VL_file_get_args_t arguments{.op_type = H5VL_FILE_GET_OBJ_IDS};
  arguments.args.get_obj_ids = {
      .types = kObjects | H5F_OBJ_LOCAL, .max_objs = ids.size(), .oid_list = ids.data(), .count = &count};
  std::vector<void*> objects;
  if (ids.empty() || !get(file, arguments)) return objects;
  for (std::size_t i = 0; i < count; ++i) {
    if (void* object = file.library.h5.H5VLobject(ids[i])) objects.push_back(object);
  }
  return objects;
}

bool is_open_elsewhere(const host::NativeFile& file) {
  return count_identifiers(file, H5F_OBJ_ALL) != count_identifiers(file, H5F_OBJ_ALL | H5F_OBJ_LOCAL);
}

}  // namespace h5jet::driver
