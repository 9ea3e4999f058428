// Version 2 B-trees, which index the chunks of a dataset with several unlimited axes, and a dense group's links.
#include <bit>

#include "metadata/chunk_index.h"
#include "metadata/fields.h"

namespace h5jet::metadata {
namespace {

constexpr std::size_t kNodeOverhead = 10;  // signature, version, type and checksum
constexpr unsigned kDeepestTree = 32;

struct Btree2 {
  SearchPtr search;
  std::uint64_t node_size = 0;
  std::size_t record_size = 0;
  std::size_t count_width = 0;            // of the number of a child's records
  std::vector<std::size_t> total_widths;  // of the number of records in a subtree, by its depth
};

struct Btree2Node {
  std::uint64_t address = 0;
  std::uint64_t records = 0;
  unsigned depth = 0;
};

std::size_t width_for(std::uint64_t largest) { return ((std::bit_width(largest | 1U) - 1) / 8) + 1; }

// The widths in a pointer to a child follow from how many records fit into the nodes below it.
bool derive_widths(Btree2& tree, unsigned depth, std::size_t address_size) {
  if (tree.record_size == 0 || tree.node_size < kNodeOverhead || depth > kDeepestTree) return false;
  std::uint64_t total = (tree.node_size - kNodeOverhead) / tree.record_size;
  tree.count_width = width_for(total);
  tree.total_widths = {0};
  while (tree.total_widths.size() < depth) {
    const std::size_t pointer = address_size + tree.count_width + tree.total_widths.back();
    if (tree.node_size < kNodeOverhead + pointer) return false;
    const std::uint64_t records = (tree.node_size - kNodeOverhead - pointer) / (tree.record_size + pointer);
    total = ((records + 1) * total) + records;
    tree.total_widths.push_back(width_for(total));
  }
  return true;
}

// Adds the record's chunk if it is wanted, and gives its coordinates.
Coordinates follow_record(Fields record, const ChunkSearch& search, Children& out) {
  if (search.whole_index) return {};
  const std::uint64_t address = record.address();
  std::uint64_t size = search.chunk_bytes;
  if (const std::size_t fixed = 4 + (8 * search.chunk.size()); record.rest().size() > fixed) {
    size = record.number(record.rest().size() - fixed);
    record.take(4);  // the filter mask
  }
  Coordinates scaled(search.chunk.size());
  std::ranges::generate(scaled, [&] { return record.number(8); });
  if (record.ok() && search.wants(scaled)) out.add(address, 0, size);
  return scaled;
}

void add_btree2_node(Children& out, const Btree2Node& node, const std::shared_ptr<const Btree2>& tree) {
  if (node.depth == 0 && tree->search->whole_index) return out.add(node.address, 0, tree->node_size);
  out.add(node.address, 0, tree->node_size, [node, tree](ConstBytes bytes, Children& next) {
    Fields in(bytes, next.format());
    in.expect(node.depth == 0 ? "BTLF" : "BTIN");
    in.take(2);
    Fields records(in.take(node.records * tree->record_size), next.format());
    Coordinates low;
    for (std::uint64_t i = 0; i <= node.records && in.ok() && records.ok(); ++i) {
      Coordinates high;
      if (i < node.records) high = follow_record({records.take(tree->record_size), next.format()}, *tree->search, next);
      if (node.depth == 0) continue;
      const Btree2Node child{.address = in.address(), .records = in.number(tree->count_width), .depth = node.depth - 1};
      in.take(tree->total_widths[child.depth]);
      if (tree->search->visits(low, high)) add_btree2_node(next, child, tree);
      low = std::move(high);
      if (!low.empty()) ++low.back();  // the record itself is in no child
    }
  });
}

}  // namespace

void add_btree2(Children& out, std::uint64_t address, const SearchPtr& search) {
  out.add(address, 0, 22 + out.format().address_size + out.format().length_size,
          [search](ConstBytes bytes, Children& next) {
            Fields in(bytes, next.format());
            in.expect("BTHD");
            in.take(2);
            Btree2 tree{.search = search, .node_size = in.number(4), .record_size = in.number(2)};
            const unsigned depth = in.number(2);
            in.take(2);  // when to split and to merge nodes
            const Btree2Node root{.address = in.address(), .records = in.number(2), .depth = depth};
            if (in.ok() && derive_widths(tree, depth, next.format().address_size))
              add_btree2_node(next, root, std::make_shared<const Btree2>(std::move(tree)));
          });
}

}  // namespace h5jet::metadata
