#include "connector/dataset/vlen/heap_reader.h"

#include <algorithm>
#include <array>

namespace h5jet::dataset {
namespace {

// HDF5 grows a collection of small objects to 64 KiB, and a chunk often lies between two of them.
constexpr std::uint64_t kNeighbourDistance = 96 * kKiB;
constexpr std::size_t kHeapFetchBytes = 512 * kKiB;
constexpr std::size_t kHeadersPerFetch = 256;
constexpr std::size_t kSlowHeapFetches = 32;
constexpr std::size_t kWarmHeapFetches = 3;

}  // namespace

// A collection with a near neighbour is read up to that neighbour. Only the others need their headers read first.
bool HeapReader::locate(std::span<const std::uint64_t> addresses) {
  ranges_.clear();
  ranges_.reserve(addresses.size());
  std::vector<std::size_t> unsized;
  for (std::size_t i = 0; i < addresses.size(); ++i) {
    const bool is_last = i + 1 == addresses.size();
    const std::uint64_t limit = is_last ? heap_.end : addresses[i + 1];
    if (limit > heap_.end || addresses[i] >= limit || limit - addresses[i] < codec::HeapFormat::kSmallestCollection)
      return false;
    ranges_.push_back({.offset = heap_.base + addresses[i], .size = limit - addresses[i]});
    if (is_last || ranges_.back().size > kNeighbourDistance) unsized.push_back(i);
    if (is_last || unsized.size() == kHeadersPerFetch) {
      if (!read_sizes(unsized)) return false;
      unsized.clear();
    }
  }
  return true;
}

// Cuts each of these ranges down to the size in its collection's header.
bool HeapReader::read_sizes(std::span<const std::size_t> places) {
  constexpr std::size_t kSize = codec::HeapFormat::kHeaderSize;
  const auto fetch = std::make_shared<engine::Fetch>(runtime_, source_, 0);
  std::array<std::size_t, kHeadersPerFetch> positions{};
  for (std::size_t i = 0; i < places.size(); ++i) {
    const std::optional<std::size_t> position = fetch->add({.offset = ranges_[places[i]].offset, .size = kSize});
    if (!position) return false;
    positions[i] = *position;
  }
  if (!fetch->finish()) return false;
  for (std::size_t i = 0; i < places.size(); ++i) {
    const std::optional<std::uint64_t> size = heap_.format.collection_size(fetch->bytes(positions[i], kSize));
    if (!size || *size > ranges_[places[i]].size) return false;
    ranges_[places[i]].size = *size;
  }
  return true;
}

std::uint64_t HeapReader::located_bytes() const {
  std::uint64_t bytes = 0;
  for (const engine::ByteRange& range : ranges_) bytes += range.size;
  return bytes;
}

std::optional<Reason> HeapReader::read(const Visitor& visit) {
  if (ranges_.empty()) return std::nullopt;
  constexpr std::size_t kIndexes = codec::HeapCollection::kIndexes;
  const cache::Scratch table_memory(runtime_.cache(), kIndexes * sizeof(std::uint32_t));
  if (!table_memory) return Reason::budget;
  const codec::HeapCollection::Table table(reinterpret_cast<std::uint32_t*>(table_memory.bytes().data()), kIndexes);

  std::deque<Batch> batches;
  for (std::size_t next = 0; next < ranges_.size() || !batches.empty(); batches.pop_front()) {
    const std::size_t depth = source_->is_slow() ? kSlowHeapFetches : kWarmHeapFetches;
    while (next < ranges_.size() && batches.size() < depth && add_batch(batches, next)) {
    }
    if (batches.empty()) return Reason::budget;
    const Batch& batch = batches.front();
    if (!batch.fetch->finish()) return Reason::bad_heap;
    for (std::size_t i = 0; i < batch.positions.size(); ++i) {
      const ConstBytes bytes = batch.fetch->bytes(batch.positions[i], ranges_[batch.first + i].size);
      const auto collection = codec::HeapCollection::parse(heap_.format, bytes, table);
      if (!collection) return Reason::bad_heap;
      if (const std::optional<Reason> refusal = visit(batch.first + i, *collection)) return refusal;
    }
  }
  return std::nullopt;
}

// Takes the collections from `next` on, and moves it past them. False if the budget has no room for any.
bool HeapReader::add_batch(std::deque<Batch>& batches, std::size_t& next) {
  Batch& batch = batches.emplace_back();
  batch.fetch = std::make_shared<engine::Fetch>(runtime_, source_, 0);
  batch.first = next;
  for (; next < ranges_.size() && batch.fetch->size() < kHeapFetchBytes; ++next) {
    const std::optional<std::size_t> position = batch.fetch->add(ranges_[next]);
    if (!position) break;
    batch.positions.push_back(*position);
  }
  if (batch.positions.empty()) {
    batches.pop_back();
    return false;
  }
  if (batches.size() > 1) batch.fetch->start(engine::Priority::kNow, [] {});
  return true;
}

}  // namespace h5jet::dataset
