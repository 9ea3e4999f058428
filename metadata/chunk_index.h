// HDF5's four chunk indexes that have blocks of their own.
#pragma once

#include <algorithm>

#include "metadata/object_header.h"

namespace h5jet::metadata {

// What to find in one dataset's index: all of its nodes, or some chunks.
struct ChunkSearch {
  Coordinates chunk;  // its dimensions
  std::uint64_t chunk_bytes = 1;
  bool whole_index = false;
  std::vector<Coordinates> chunks;       // scaled and sorted
  std::vector<std::uint64_t> positions;  // of the same chunks in an array index, sorted

  [[nodiscard]] bool wants(const Coordinates& scaled) const { return std::ranges::binary_search(chunks, scaled); }

  // Whether to visit a node for the chunks from `low` to before `high`. An empty bound is open.
  [[nodiscard]] bool visits(const Coordinates& low, const Coordinates& high) const {
    const auto next = std::ranges::lower_bound(chunks, low);
    return whole_index || (next != chunks.end() && (high.empty() || *next < high));
  }
  // The same for `count` elements of an array.
  [[nodiscard]] bool visits(std::uint64_t first, std::uint64_t count) const {
    const auto next = std::ranges::lower_bound(positions, first);
    return whole_index || (next != positions.end() && *next - first < count);
  }
};
using SearchPtr = std::shared_ptr<const ChunkSearch>;

void add_chunk_btree1(Children& out, std::uint64_t address, const SearchPtr& search);
// `dimensions` is the dataset's rank and one.
void add_chunk_btree1_root(Children& out, std::uint64_t address, std::size_t dimensions);
void add_fixed_array(Children& out, std::uint64_t address, const SearchPtr& search);
void add_extensible_array(Children& out, std::uint64_t address, const SearchPtr& search);
// A search for the whole index suits a version 2 B-tree of any type.
void add_btree2(Children& out, std::uint64_t address, const SearchPtr& search);

}  // namespace h5jet::metadata
