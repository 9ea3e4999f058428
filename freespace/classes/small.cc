// Packs small allocations together, so that they neither pin the file's end nor splinter a large hole.
//
// They go into scraps, which are too small for anything else, and then into a slab that is set aside for them. HDF5
// asks for a block, uses its front and returns the rest; with one slab for metadata and one for values, that rest
// touches its slab and goes back into it.
#include <algorithm>
#include <cstdint>
#include <cstdio>

#include "base/bytes.h"
#include "freespace/classes/builtin.h"

namespace h5jet::freespace {
namespace {

// Covers HDF5's aggregator blocks, B-tree nodes and global heaps at their default sizes.
constexpr std::uint64_t kLargestSmall = 4 * kKiB;

enum Kind : std::uint8_t { kScrap, kMetadataSlab, kValueSlab };

Kind slab_for(const h5jet_request* request) { return request->metadata ? kMetadataSlab : kValueSlab; }

bool valid(const h5jet_section_class*, const h5jet_section* section) {
  return section->state == kScrap ? section->size <= kLargestSmall : true;
}

bool add(const h5jet_section_class* cls, h5jet_section* section, const h5jet_request* reserved_for) {
  section->state = reserved_for != nullptr ? slab_for(reserved_for) : kScrap;
  return valid(cls, section);
}

std::uint64_t reserve(const h5jet_section_class*, const h5jet_request* request) {
  if (request->size > kLargestSmall || request->alignment > 1) return 0;
  return std::clamp<std::uint64_t>(request->file_size / 128, 2 * kLargestSmall, kMiB);
}

bool split(const h5jet_section_class*, h5jet_section* section, const h5jet_request* request, std::uint64_t*) {
  if (section->state == kScrap) return true;
  if (request->size > kLargestSmall || section->state != slab_for(request)) return false;
  if (section->size - request->size < kLargestSmall / 2) section->state = kScrap;  // used up
  return true;
}

h5jet_merge_answer can_merge(const h5jet_section_class* cls, const h5jet_section* section,
                             const h5jet_section* neighbour) {
  const bool beside_scrap = neighbour->type == cls->type && neighbour->state == kScrap;
  if (section->state == kScrap) return beside_scrap ? H5JET_MERGE_ABSORB : H5JET_MERGE_YIELD;
  if (neighbour->offset > section->offset) return H5JET_MERGE_NEVER;
  return beside_scrap ? H5JET_MERGE_ABSORB : H5JET_MERGE_YIELD;  // behind a large hole, its objects are gone
}

bool can_shrink(const h5jet_section_class*, const h5jet_section* section, bool closing) {
  return closing || section->state == kScrap;
}

void serialize(const h5jet_section_class*, const h5jet_section* section, std::uint8_t* bytes) {
  bytes[0] = static_cast<std::uint8_t>(section->state);
}

bool deserialize(const h5jet_section_class*, h5jet_section* section, const std::uint8_t* bytes) {
  section->state = bytes[0];
  return section->state <= kValueSlab;
}

void debug(const h5jet_section_class*, const h5jet_section* section, char* text, std::size_t capacity) {
  const char* slab = section->state == kMetadataSlab ? "slab for metadata" : "slab for values";
  std::snprintf(text, capacity, "%s", section->state == kScrap ? "scrap" : slab);
}

}  // namespace

constinit const h5jet_section_class kSmallClass{
    .version = H5JET_SECTION_CLASS_VERSION,
    .type = 2,
    .name = "small",
    .serial_size = 1,
    .add = add,
    .valid = valid,
    .serialize = serialize,
    .deserialize = deserialize,
    .can_merge = can_merge,
    .can_shrink = can_shrink,
    .reserve = reserve,
    .split = split,
    .debug = debug,
};

}  // namespace h5jet::freespace
