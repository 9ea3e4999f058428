// Object headers of versions 1 and 2, with their continuation blocks: where every walk begins.
#pragma once

#include <memory>
#include <variant>

#include "metadata/block.h"

namespace h5jet::metadata {

using Coordinates = std::vector<std::uint64_t>;

// What to follow from a header. Each goal includes the header's own blocks.
namespace goal {

struct Header {};
// A dataset's chunk index, without the chunks.
struct Index {};
// These chunks, and the nodes of the index that lead to them. A chunk's coordinates count chunks, not elements.
struct Chunks {
  std::vector<Coordinates> scaled;
};
// The stored bytes of the first elements of a box, in any layout. Without coordinates, of the whole dataset.
struct Data {
  Coordinates start;
  Coordinates count;
};
// What H5Gget_info reads: the symbol nodes of an old-style group.
struct LinkCount {};
// All that holds a group's links.
struct Links {};
// The same, and the header of each member, through all subgroups.
struct Descendants {
  bool index_roots = false;  // also the root of each version 1 B-tree of chunks, which H5O_INFO_META_SIZE reads
};

}  // namespace goal

using Goal =
    std::variant<goal::Header, goal::Index, goal::Chunks, goal::Data, goal::LinkCount, goal::Links, goal::Descendants>;
using GoalPtr = std::shared_ptr<const Goal>;

void add_object_header(Children& out, std::uint64_t address, GoalPtr goal);

}  // namespace h5jet::metadata
