#include "tools/live_heap.h"

#include <algorithm>
#include <utility>

#include "codec/global_heap.h"
#include "metadata/fields.h"

namespace h5jet::tools {
namespace {

using Kind = StoredType::Kind;

constexpr std::uint64_t kHeaderSize = codec::HeapFormat::kHeaderSize;
constexpr std::uint64_t kSmallestCollection = codec::HeapFormat::kSmallestCollection;
constexpr std::size_t kIndexes = codec::HeapCollection::kIndexes;
constexpr std::uint64_t kAlignment = 8;
constexpr std::uint64_t kSequenceBatch = 4096;

bool is_marked(const std::vector<bool>& marks, std::size_t index) { return index < marks.size() && marks[index]; }

void set_mark(std::vector<bool>& marks, std::size_t index) {
  if (index >= marks.size()) marks.resize(index + 1);
  marks[index] = true;
}

// A reference to a whole object of the same file is stored in place, and any other in the heap.
bool is_in_heap(codec::Reader reference) {
  constexpr unsigned kOtherFile = 0x01;
  const unsigned kind = reference.byte();
  return kind != H5R_OBJECT2 || (reference.byte() & kOtherFile) != 0;
}

}  // namespace

void LiveHeap::mark(const StoredType& type, ConstBytes elements) {
  if (type.size == 0) return;
  for (; elements.size() >= type.size; elements = elements.subspan(type.size)) {
    mark_element(type, elements.first(type.size));
  }
}

void LiveHeap::mark_element(const StoredType& type, ConstBytes element) {
  const auto after = [&](std::uint64_t offset) { return codec::Reader(element, offset); };
  switch (type.kind) {
    case Kind::kPlain:
      break;
    case Kind::kVariableLength:
      mark_object(after(kLengthSize).rest(), type.parts.empty() ? nullptr : &type.parts.front());
      break;
    case Kind::kRegionReference:
      mark_object(element, nullptr);
      break;
    case Kind::kReference:
      if (is_in_heap(after(0))) mark_object(after(kReferencePrefixSize).rest(), nullptr);
      break;
    case Kind::kCompound:
      for (const StoredType& member : type.parts) mark(member, after(member.offset).take(member.size));
      break;
    case Kind::kArray:
      mark(type.parts.front(), element);
      break;
  }
}

void LiveHeap::mark_object(ConstBytes heap_id, const StoredType* content) {
  metadata::Fields in(heap_id, file_.format());
  const std::uint64_t address = in.address();
  const std::uint64_t index = in.number(kHeapIndexSize);
  if (address == 0 || index == 0 || index >= kIndexes) return;
  Collection* collection = find_collection(address);
  if (collection == nullptr || is_marked(collection->live, index)) return;
  set_mark(collection->live, index);
  if (content != nullptr) set_mark(sequences_[{content, address}], index);
}

void LiveHeap::follow_sequences() {
  while (!sequences_.empty()) {  // a round for each level of nesting
    for (const auto& [key, marks] : std::exchange(sequences_, {})) {
      const auto [type, address] = key;
      for (const HeapObject& object : list_objects(address, collections_.at(address).size)) {
        if (is_marked(marks, object.index)) mark_content(*type, object);
      }
    }
  }
}

void LiveHeap::mark_content(const StoredType& type, const HeapObject& object) {
  if (type.size == 0 || type.size > object.size) return;
  const std::uint64_t step = type.size * kSequenceBatch;
  for (std::uint64_t done = 0; done < object.size; done += step) {
    const ConstBytes elements = file_.read(object.address + done, std::min(step, object.size - done));
    mark(type, std::vector(elements.begin(), elements.end()));
  }
}

LiveHeap::Collection* LiveHeap::find_collection(std::uint64_t address) {
  const auto next = collections_.upper_bound(address);
  if (next != collections_.begin()) {
    auto& [start, collection] = *std::prev(next);
    if (start == address) return &collection;
    if (address - start < collection.size) return nullptr;
  }
  metadata::Fields header(file_.read(address, kHeaderSize), file_.format());
  header.expect("GCOL\1");  // the signature and the version
  header.take(3);
  const std::uint64_t size = header.length();
  if (size < kSmallestCollection || !file_.contains(address, size)) return nullptr;
  if (next != collections_.end() && next->first - address < size) return nullptr;
  return &collections_.emplace_hint(next, address, Collection{.size = size})->second;
}

// Stops at the free space, which has index 0 and comes last, or at damage.
std::vector<LiveHeap::HeapObject> LiveHeap::list_objects(std::uint64_t address, std::uint64_t size) {
  std::vector<HeapObject> objects;
  for (std::uint64_t at = kHeaderSize; at + kHeaderSize <= size && objects.size() < kIndexes;) {
    metadata::Fields header(file_.read(address + at, kHeaderSize), file_.format());
    HeapObject object{.index = header.number(2), .address = address + at + kHeaderSize};
    header.take(6);  // the reference count, and reserved bytes
    object.size = header.length();
    if (object.index == 0 || object.size > size - at - kHeaderSize) break;
    object.stored_size = std::min(size - at, kHeaderSize + ((object.size + kAlignment - 1) / kAlignment * kAlignment));
    at += object.stored_size;
    objects.push_back(object);
  }
  return objects;
}

void LiveHeap::measure(const std::function<void(freespace::Range)>& visit) {
  for (const auto& [address, collection] : collections_) {
    const std::vector<HeapObject> objects = list_objects(address, collection.size);
    std::uint64_t live = 0;
    std::uint64_t free = collection.size - kHeaderSize;
    std::size_t last_index = 0;
    for (const HeapObject& object : objects) {
      if (is_marked(collection.live, object.index)) live += object.stored_size;
      free -= object.stored_size;
      last_index = std::max(last_index, object.index);
    }
    if (live == 0) continue;
    // A collection has a smallest size and grows by doubling, so even a fresh file has that much free space. But a
    // gap in the indexes shows that removed objects have left it.
    const bool has_gap = last_index > objects.size();
    const std::uint64_t reserve = has_gap ? 0 : std::min(free, kSmallestCollection + live);
    visit({file_.format().base + address, kHeaderSize + live + reserve});
  }
}

}  // namespace h5jet::tools
