// The nodes of version 1 B-trees, which index chunks and old-style groups.
#pragma once

#include "metadata/fields.h"

namespace h5jet::metadata {

struct Btree1 {
  std::size_t key_size = 0;
  std::size_t usual_entries = 0;  // in a full node, unless the file was created with another number
  // Whether to visit the child between two keys. `high` is empty for a node's last child.
  std::function<bool(Fields low, Fields high)> visits;
  // Takes each entry of a leaf.
  std::function<void(Fields key, std::uint64_t address, Children&)> follow;
};

void add_btree1(Children& out, std::uint64_t address, Btree1 tree);

}  // namespace h5jet::metadata
