// Any bytes as a global heap collection, and as references into it, for every width of addresses and lengths. The
// objects of a collection that the parser accepts lie inside it, and do not overlap.
#include <algorithm>
#include <cstdlib>
#include <vector>

#include "codec/global_heap.h"

namespace h5jet::codec {
namespace {

void require(bool holds) {
  if (!holds) std::abort();
}

void examine(const HeapFormat& format, ConstBytes input) {
  // It keeps what earlier inputs left in it, as it does from one collection of a read to the next.
  static std::vector<std::uint32_t> table(HeapCollection::kIndexes, ~0U);
  const std::optional<HeapCollection> collection = HeapCollection::parse(format, input, HeapCollection::Table(table));
  if (!collection) return;
  const std::uint64_t size = format.collection_size(input).value_or(0);
  require(size >= HeapFormat::kSmallestCollection && size <= input.size() && !collection->object(0));

  // Every index that an object's header could hold, and those of the input's bytes as references.
  std::vector<std::uint32_t> indexes;
  for (std::size_t offset = 0; offset + HeapFormat::kHeaderSize <= size; offset += sizeof(std::uint64_t)) {
    indexes.push_back(load_little<std::uint16_t>(&input[offset]));
    indexes.push_back(format.reference(&input[offset]).index);
  }
  std::erase_if(indexes, [&](std::uint32_t index) { return !collection->object(index); });
  std::ranges::sort(indexes, {}, [&](std::uint32_t index) { return collection->object(index)->data(); });
  indexes.erase(std::ranges::unique(indexes).begin(), indexes.end());

  std::uint64_t end = HeapFormat::kHeaderSize;
  for (const std::uint32_t index : indexes) {
    const ConstBytes object = *collection->object(index);
    const std::uint64_t offset = object.data() - input.data();
    require(offset >= end + HeapFormat::kHeaderSize && offset <= size && object.size() <= size - offset);
    require(load_little<std::uint16_t>(object.data() - HeapFormat::kHeaderSize) == index);
    end = offset + object.size();
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  for (const std::size_t width : {2, 4, 8})
    examine(*HeapFormat::make(width, width), std::as_bytes(std::span(data, size)));
  return 0;
}

}  // namespace h5jet::codec
