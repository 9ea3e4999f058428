// Holes around a block-aligned range, whose disk blocks go back to the file system.
//
// A section keeps its unaligned ends, so that a hole can take again what was deleted from it.
#include <cinttypes>
#include <cstdio>

#include "freespace/classes/builtin.h"
#include "freespace/range.h"

namespace h5jet::freespace {
namespace {

bool init_cls(h5jet_section_class* cls, std::uint64_t block_size) {
  cls->cls_private = reinterpret_cast<void*>(static_cast<std::uintptr_t>(block_size));
  return true;
}

Range blocks_of(const h5jet_section_class* cls, const h5jet_section* section) {
  return whole_blocks({section->offset, section->size}, reinterpret_cast<std::uintptr_t>(cls->cls_private));
}

bool valid(const h5jet_section_class* cls, const h5jet_section* section) { return !blocks_of(cls, section).empty(); }

bool add(const h5jet_section_class* cls, h5jet_section* section, const h5jet_request*) { return valid(cls, section); }

void debug(const h5jet_section_class* cls, const h5jet_section* section, char* text, std::size_t capacity) {
  std::snprintf(text, capacity, "%" PRIu64 " bytes in whole blocks", blocks_of(cls, section).size);
}

}  // namespace

constinit const h5jet_section_class kPunchedClass{
    .version = H5JET_SECTION_CLASS_VERSION,
    .type = 3,
    .name = "punched",
    .flags = H5JET_CLASS_PUNCH,
    .init_cls = init_cls,
    .add = add,
    .valid = valid,
    .debug = debug,
};

}  // namespace h5jet::freespace
