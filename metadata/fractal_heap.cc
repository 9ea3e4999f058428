#include "metadata/fractal_heap.h"

#include <bit>
#include <memory>

#include "metadata/fields.h"

namespace h5jet::metadata {
namespace {

constexpr unsigned kDirectBlocksHaveChecksums = 0x02;
constexpr unsigned kMostRows = 64;

// An indirect block is a table of children. Those of its first two rows have the smallest size, which then doubles.
struct FractalHeap {
  Parser parse_objects;
  std::size_t prefix = 0;  // of any block, after its signature
  bool has_checksums = false;
  std::uint64_t width = 0;
  std::uint64_t smallest_block = 0;
  std::uint64_t largest_direct_block = 0;
};
using HeapPtr = std::shared_ptr<const FractalHeap>;

void add_direct_block(Children& out, std::uint64_t address, std::uint64_t size, const HeapPtr& heap) {
  out.add(address, 0, size, [heap](ConstBytes bytes, Children& next) {
    codec::Reader in(bytes);
    in.expect("FHDB");
    in.take(heap->prefix + (heap->has_checksums ? kChecksumSize : 0));
    heap->parse_objects(in.rest(), next);
  });
}

void add_indirect_block(Children& out, std::uint64_t address, unsigned rows, const HeapPtr& heap) {
  const std::uint64_t size = 4 + heap->prefix + (rows * heap->width * out.format().address_size) + kChecksumSize;
  out.add(address, 0, size, [rows, heap](ConstBytes bytes, Children& next) {
    Fields in(bytes, next.format());
    in.expect("FHIB");
    in.take(heap->prefix);
    const unsigned width_bits = std::countr_zero(heap->width);
    for (unsigned row = 0; row < rows; ++row) {
      const std::uint64_t child_size = heap->smallest_block << (row == 0 ? 0 : row - 1);
      for (std::uint64_t column = 0; column < heap->width && in.ok(); ++column) {
        const std::uint64_t child = in.address();
        if (child_size <= heap->largest_direct_block) {
          add_direct_block(next, child, child_size, heap);
        } else if (row > width_bits) {
          add_indirect_block(next, child, row - width_bits, heap);
        }
      }
    }
  });
}

}  // namespace

void add_fractal_heap(Children& out, std::uint64_t address, Parser parse_objects) {
  const std::size_t size = 26 + (12 * out.format().length_size) + (3 * out.format().address_size);
  out.add(address, 0, size, [parse = std::move(parse_objects)](ConstBytes bytes, Children& next) {
    const Format& format = next.format();
    Fields in(bytes, format);
    in.expect("FRHP");
    in.take(3);                     // the version, and the size of an identifier
    in.require(in.number(2) == 0);  // the size of its filter pipeline
    FractalHeap heap{.parse_objects = parse, .has_checksums = (in.byte() & kDirectBlocksHaveChecksums) != 0};
    in.take(4 + (10 * format.length_size) + (2 * format.address_size));  // huge objects, free space and statistics
    heap.width = in.number(2);
    heap.smallest_block = in.length();
    heap.largest_direct_block = in.length();
    heap.prefix = 1 + format.address_size + ((in.number(2) + 7) / 8);
    in.take(2);  // the rows that a new root has
    const std::uint64_t root = in.address();
    const unsigned rows = in.number(2);
    if (!in.ok() || rows > kMostRows) return;
    const auto shared = std::make_shared<const FractalHeap>(std::move(heap));
    if (rows == 0) return add_direct_block(next, root, shared->smallest_block, shared);
    add_indirect_block(next, root, rows, shared);
  });
}

}  // namespace h5jet::metadata
