#include "metadata/btree1.h"

#include "metadata/chunk_index.h"

namespace h5jet::metadata {
namespace {

constexpr unsigned kAnyLevel = 256;
constexpr std::size_t kUsualChunkEntries = 64;

std::size_t btree1_node_size(const Format& format, std::size_t key_size, std::size_t entries) {
  return 8 + (2 * format.address_size) + (entries * (key_size + format.address_size)) + key_size;
}

std::size_t chunk_key_size(std::size_t dimensions) { return 8 + (8 * dimensions); }

void add_btree1_node(Children& out, std::uint64_t address, std::size_t room, unsigned parent_level,
                     const std::shared_ptr<const Btree1>& tree) {
  const std::size_t address_size = out.format().address_size;
  out.add(address, 0, btree1_node_size(out.format(), tree->key_size, room), [=](ConstBytes bytes, Children& next) {
    Fields in(bytes, next.format());
    in.expect("TREE");
    in.take(1);  // its type
    const unsigned level = in.byte();
    const std::size_t entries = in.number(2);
    in.take(2 * address_size);  // its siblings
    if (!in.ok() || level >= parent_level) return;
    if (entries > room) return add_btree1_node(next, address, entries, parent_level, tree);
    ConstBytes low = in.take(tree->key_size);
    for (std::size_t i = 0; i < entries && in.ok(); ++i) {
      const std::uint64_t child = in.address();
      const ConstBytes high = in.take(tree->key_size);
      if (level == 0) {
        tree->follow({low, next.format()}, child, next);
      } else if (tree->visits({low, next.format()}, {i + 1 < entries ? high : ConstBytes(), next.format()})) {
        add_btree1_node(next, child, room, level, tree);
      }
      low = high;
    }
  });
}

// A key has the chunk's stored size, its filter mask, and the coordinates of its first element.
Coordinates scaled_of_key(Fields key, const Coordinates& chunk) {
  key.take(8);
  Coordinates scaled;
  for (const std::uint64_t size : chunk) scaled.push_back(key.number(8) / size);
  return key.ok() ? scaled : Coordinates();
}

}  // namespace

void add_btree1(Children& out, std::uint64_t address, Btree1 tree) {
  const std::size_t room = tree.usual_entries;
  add_btree1_node(out, address, room, kAnyLevel, std::make_shared<const Btree1>(std::move(tree)));
}

void add_chunk_btree1_root(Children& out, std::uint64_t address, std::size_t dimensions) {
  out.add(address, 0, btree1_node_size(out.format(), chunk_key_size(dimensions), kUsualChunkEntries));
}

void add_chunk_btree1(Children& out, std::uint64_t address, const SearchPtr& search) {
  const auto visits = [search](Fields low, Fields high) {
    return search->visits(scaled_of_key(low, search->chunk), scaled_of_key(high, search->chunk));
  };
  const auto follow = [search](Fields key, std::uint64_t chunk, Children& next) {
    if (!search->whole_index && search->wants(scaled_of_key(key, search->chunk))) next.add(chunk, 0, key.number(4));
  };
  add_btree1(out, address,
             {.key_size = chunk_key_size(search->chunk.size() + 1),
              .usual_entries = kUsualChunkEntries,
              .visits = visits,
              .follow = follow});
}

}  // namespace h5jet::metadata
