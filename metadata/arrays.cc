// Fixed and extensible arrays, whose elements give the chunks' addresses by position.
#include <bit>

#include "metadata/chunk_index.h"
#include "metadata/fields.h"

namespace h5jet::metadata {
namespace {

constexpr std::size_t kArrayPrefix = 6;  // signature, version and class
constexpr unsigned kMostPageBits = 32;

struct ChunkArray {
  SearchPtr search;
  std::size_t element_size = 0;
  std::uint64_t page_elements = 0;

  // 0 for a data block that holds its elements itself.
  [[nodiscard]] std::uint64_t pages(std::uint64_t elements) const {
    return elements > page_elements ? ((elements - 1) / page_elements) + 1 : 0;
  }
};

struct Elements {
  std::uint64_t first = 0;
  std::uint64_t count = 0;
};

// An element has an address and, if the chunks are filtered, a size and a filter mask.
void follow_elements(ConstBytes bytes, const ChunkArray& array, Elements held, Children& out) {
  const ChunkSearch& search = *array.search;
  for (auto at = std::ranges::lower_bound(search.positions, held.first); at != search.positions.end(); ++at) {
    const std::uint64_t index = *at - held.first;
    if (index >= held.count || index >= bytes.size() / array.element_size) return;
    Fields element(bytes.subspan(index * array.element_size, array.element_size), out.format());
    const std::uint64_t address = element.address();
    const std::size_t rest = element.rest().size();
    out.add(address, 0, rest > 4 ? element.number(rest - 4) : search.chunk_bytes);
  }
}

// Elements that lie side by side, from `skip` bytes after `address`.
void add_elements(Children& out, std::uint64_t address, std::uint64_t skip, const ChunkArray& array, Elements held) {
  if (!array.search->visits(held.first, held.count)) return;
  const auto parse = [array, held](ConstBytes bytes, Children& next) { follow_elements(bytes, array, held, next); };
  out.add(address, skip, (held.count * array.element_size) + kChecksumSize,
          array.search->whole_index ? Parser() : parse);
}

// The pages of a data block. Those whose bits in `bitmap`, counted from `first_bit`, are clear were never written.
void add_pages(Children& out, std::uint64_t address, std::uint64_t skip, const ChunkArray& array, Elements held,
               ConstBytes bitmap, std::uint64_t first_bit) {
  const std::uint64_t page_size = (array.page_elements * array.element_size) + kChecksumSize;
  for (std::uint64_t page = 0; page < array.pages(held.count) && !out.full(); ++page) {
    const std::uint64_t bit = first_bit + page;
    if (bit / 8 >= bitmap.size()) return;
    if ((std::to_integer<unsigned>(bitmap[bit / 8]) & (0x80U >> (bit % 8))) == 0) continue;
    const std::uint64_t before = page * array.page_elements;
    add_elements(out, address, skip + (page * page_size), array,
                 {held.first + before, std::min(array.page_elements, held.count - before)});
  }
}

void parse_fixed_header(ConstBytes bytes, const SearchPtr& search, Children& out) {
  Fields in(bytes, out.format());
  in.expect("FAHD");
  in.take(2);
  const unsigned element_size = in.byte();
  const unsigned page_bits = in.byte();
  const Elements all{.count = in.length()};
  const std::uint64_t block = in.address();
  if (element_size == 0 || page_bits > kMostPageBits) return;
  const ChunkArray array{search, element_size, std::uint64_t{1} << page_bits};
  const std::size_t prefix = kArrayPrefix + out.format().address_size;
  if (array.pages(all.count) == 0) return add_elements(out, block, prefix, array, all);
  const std::uint64_t bitmap_size = (array.pages(all.count) + 7) / 8;
  out.add(block, prefix, bitmap_size, [=](ConstBytes bitmap, Children& next) {
    add_pages(next, block, prefix + bitmap_size + kChecksumSize, array, all, bitmap, 0);
  });
}

// After the index block's own elements come rows of data blocks. In turn, the size and the number of blocks double from
// one row to the next. The index block points to the data blocks of the first rows, and to a super block for each
// other.
struct ExtensibleArray {
  ChunkArray array;
  std::size_t prefix = 0;  // of a super block or a data block
  unsigned own_elements = 0;
  unsigned smallest_block = 0;
  unsigned direct_rows = 0;
  unsigned rows = 0;

  static std::uint64_t blocks_in(unsigned row) { return std::uint64_t{1} << (row / 2); }
  [[nodiscard]] std::uint64_t block_elements(unsigned row) const {
    return std::uint64_t{smallest_block} << ((row + 1) / 2);
  }
  [[nodiscard]] std::uint64_t bitmap_size(unsigned row) const {
    return blocks_in(row) * ((array.pages(block_elements(row)) + 7) / 8);
  }
};

void follow_row(Fields& in, const ExtensibleArray& shape, unsigned row, std::uint64_t first, ConstBytes bitmap,
                Children& out) {
  const std::uint64_t count = shape.block_elements(row);
  const std::uint64_t pages = shape.array.pages(count);
  for (std::uint64_t i = 0; i < ExtensibleArray::blocks_in(row) && in.ok(); ++i) {
    const std::uint64_t block = in.address();
    const Elements held{first + (i * count), count};
    if (block == kUndefined || !shape.array.search->visits(held.first, held.count)) continue;
    if (pages == 0) {
      add_elements(out, block, shape.prefix, shape.array, held);
    } else {
      add_pages(out, block, shape.prefix + kChecksumSize, shape.array, held, bitmap, i * pages);
    }
  }
}

void parse_index_block(ConstBytes bytes, const ExtensibleArray& shape, Children& out) {
  const std::size_t address_size = out.format().address_size;
  Fields in(bytes, out.format());
  in.expect("EAIB");
  in.take(2 + address_size);
  follow_elements(in.take(shape.own_elements * shape.array.element_size), shape.array, {0, shape.own_elements}, out);
  std::uint64_t first = shape.own_elements;
  for (unsigned row = 0; row < shape.rows && in.ok(); ++row) {
    const std::uint64_t count = ExtensibleArray::blocks_in(row) * shape.block_elements(row);
    if (row < shape.direct_rows) {
      follow_row(in, shape, row, first, {}, out);
    } else if (const std::uint64_t address = in.address(); shape.array.search->visits(first, count)) {
      const std::uint64_t size = shape.bitmap_size(row) + (ExtensibleArray::blocks_in(row) * address_size);
      out.add(address, 0, shape.prefix + size + kChecksumSize, [shape, row, first](ConstBytes block, Children& next) {
        Fields super(block, next.format());
        super.expect("EASB");
        super.take(shape.prefix - 4);
        const ConstBytes bitmap = super.take(shape.bitmap_size(row));
        follow_row(super, shape, row, first, bitmap, next);
      });
    }
    first += count;
  }
}

void parse_extensible_header(ConstBytes bytes, const SearchPtr& search, Children& out) {
  const Format& format = out.format();
  Fields in(bytes, format);
  in.expect("EAHD");
  in.take(2);
  const unsigned element_size = in.byte();
  const unsigned position_bits = in.byte();
  const unsigned own_elements = in.byte();
  const unsigned smallest_block = in.byte();
  const unsigned fewest_pointers = in.byte();  // in a super block
  const unsigned page_bits = in.byte();
  in.take(6 * format.length_size);  // statistics
  if (element_size == 0 || page_bits > kMostPageBits || position_bits < 8 || position_bits > 64 ||
      !std::has_single_bit(smallest_block) || !std::has_single_bit(fewest_pointers))
    return;
  const ExtensibleArray shape{.array = {search, element_size, std::uint64_t{1} << page_bits},
                              .prefix = kArrayPrefix + format.address_size + ((position_bits + 7) / 8),
                              .own_elements = own_elements,
                              .smallest_block = smallest_block,
                              .direct_rows = 2U * std::countr_zero(fewest_pointers),
                              .rows = 1 + position_bits - std::countr_zero(smallest_block)};
  if (shape.rows < shape.direct_rows) return;
  const std::size_t addresses = 1 + (2 * (fewest_pointers - 1)) + shape.rows - shape.direct_rows;
  out.add(in.address(), 0,
          kArrayPrefix + (own_elements * element_size) + (addresses * format.address_size) + kChecksumSize,
          [shape](ConstBytes block, Children& next) { parse_index_block(block, shape, next); });
}

}  // namespace

void add_fixed_array(Children& out, std::uint64_t address, const SearchPtr& search) {
  out.add(address, 0, 12 + out.format().length_size + out.format().address_size,
          [search](ConstBytes bytes, Children& next) { parse_fixed_header(bytes, search, next); });
}

void add_extensible_array(Children& out, std::uint64_t address, const SearchPtr& search) {
  out.add(address, 0, 16 + (6 * out.format().length_size) + out.format().address_size,
          [search](ConstBytes bytes, Children& next) { parse_extensible_header(bytes, search, next); });
}

}  // namespace h5jet::metadata
