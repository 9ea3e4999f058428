#include "tools/usage.h"

#include <algorithm>
#include <set>

#include "connector/describe/type.h"
#include "tools/heap_usage.h"
#include "tools/progress.h"

namespace h5jet::tools {
namespace {

using Visit = std::function<void(freespace::Range)>;

void visit_storage(const Library& h5, hid_t dataset, std::uint64_t user_block, const Visit& visit) {
  const host::Id list = h5.own(h5.H5Dget_create_plist(dataset), "the file is damaged");
  const H5D_layout_t layout = h5.H5Pget_layout(list.get());
  if (layout == H5D_CONTIGUOUS && h5.H5Pget_external_count(list.get()) == 0) {
    if (const std::uint64_t size = h5.H5Dget_storage_size(dataset)) visit({h5.H5Dget_offset(dataset), size});
  } else if (layout == H5D_CHUNKED) {
    const std::uint64_t base = host::decide_capabilities(h5, h5.version).absolute_chunk_addresses ? 0 : user_block;
    Visit shifted = [&](freespace::Range range) { visit({base + range.offset, range.size}); };
    const H5D_chunk_iter_op_t on_chunk = [](const hsize_t*, unsigned, haddr_t address, hsize_t size, void* data) {
      if (address != HADDR_UNDEF) (*static_cast<Visit*>(data))({address, size});
      return 0;
    };
    h5.check(h5.H5Dchunk_iter(dataset, H5P_DEFAULT, on_chunk, &shifted), "a chunk index is damaged");
  }
}

std::uint64_t size_of(const H5_ih_info_t& part) { return part.index_size + part.heap_size; }

// The object's header, and the indexes and heaps of its links, chunks and attributes.
std::uint64_t metadata_of(const Library& h5, hid_t object, const std::string& failure) {
  H5O_native_info_t info{};
  h5.check(h5.H5Oget_native_info(object, &info, H5O_NATIVE_INFO_ALL), failure);
  if (h5.H5Iget_type(object) == H5I_DATASET &&
      h5.H5Pget_layout(h5.own(h5.H5Dget_create_plist(object), failure).get()) == H5D_VIRTUAL) {
    info.meta_size.obj = {};  // its mappings, which count with the global heap
  }
  return info.hdr.space.total + size_of(info.meta_size.obj) + size_of(info.meta_size.attr);
}

// Counts each committed datatype once. One that a dataset uses is live even if no link leads to it.
class CommittedTypes {
 public:
  explicit CommittedTypes(const Library& h5) : h5_(h5) {}

  // Zero for a type that is not committed, or that was counted before.
  std::uint64_t count(hid_t type, const std::string& failure) {
    if (h5_.H5Tcommitted(type) <= 0) return 0;
    H5O_info2_t info{};
    h5_.check(h5_.H5Oget_info3(type, &info, H5O_INFO_BASIC), failure);
    const bool is_new = tokens_.emplace(reinterpret_cast<const char*>(&info.token), sizeof info.token).second;
    return is_new ? metadata_of(h5_, type, failure) : 0;
  }

 private:
  const Library& h5_;
  std::set<std::string> tokens_;
};

}  // namespace

Usage measure_usage(const Library& h5, const std::string& path, hid_t file, const Visit& on_data) {
  hsize_t user_block = 0;
  H5F_info2_t whole{};
  const host::Id list = h5.own(h5.H5Fget_create_plist(file), "the superblock is damaged");
  h5.check(h5.H5Pget_userblock(list.get(), &user_block), "the superblock is damaged");
  h5.check(h5.H5Fget_info2(file, &whole), "the superblock is damaged");
  Usage usage{.metadata_bytes = user_block + whole.super.super_size + whole.super.super_ext_size +
                                whole.free.meta_size + whole.sohm.hdr_size + size_of(whole.sohm.msgs_info)};

  std::vector<H5F_sect_info_t> sections(
      std::max<ssize_t>(h5.H5Fget_free_sections(file, H5FD_MEM_DEFAULT, 0, nullptr), 0));
  if (!sections.empty()) {
    h5.check(h5.H5Fget_free_sections(file, H5FD_MEM_DEFAULT, sections.size(), sections.data()), "the file is damaged");
  }
  for (const H5F_sect_info_t& section : sections) usage.persistent.push_back({user_block + section.addr, section.size});

  const std::vector<Object> objects = h5.objects(file);
  HeapUsage heap(h5, path);
  CommittedTypes types(h5);
  Progress progress;
  for (const Object& object : objects) {
    progress.show("measuring objects", &object - objects.data(), objects.size());
    const std::string failure = "cannot open " + object.path;
    const host::Id opened = h5.own(h5.H5Oopen(file, object.path.c_str(), H5P_DEFAULT), failure);
    const bool is_type = object.info.type == H5O_TYPE_NAMED_DATATYPE;
    usage.metadata_bytes += is_type ? types.count(opened.get(), failure) : metadata_of(h5, opened.get(), failure);
    const bool is_dataset = object.info.type == H5O_TYPE_DATASET;
    const bool read_attributes = heap.add_attributes(opened.get());
    const bool read_elements = !is_dataset || heap.add_dataset(opened.get(), object.info.token);
    if (!read_attributes || !read_elements) ++usage.unread_objects;
    if (!is_dataset) continue;

    const host::Id type = h5.own(h5.H5Dget_type(opened.get()), failure);
    usage.metadata_bytes += types.count(type.get(), failure);
    usage.has_variable_length |= !describe::is_fixed_size(h5, type.get());
    visit_storage(h5, opened.get(), user_block, [&](freespace::Range range) {
      usage.data_bytes += range.size;
      on_data(range);
    });
  }
  heap.measure([&](freespace::Range range) {
    usage.heap_bytes += range.size;
    on_data(range);
  });
  return usage;
}

}  // namespace h5jet::tools
