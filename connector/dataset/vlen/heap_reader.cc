#include "connector/dataset/vlen/heap_reader.h"

#include <algorithm>
#include <array>

namespace h5jet::dataset {
namespace {

// HDF5 grows a collection of small objects to 64 KiB, and a chunk often lies between two of them.
constexpr std::uint64_t kNeighbourDistance = 96 * kKiB;
constexpr std::size_t kHeapFetchBytes = 512 * kKiB;
constexpr std::size_t kHeadersPerFetch = 256;
constexpr unsigned kMostHeapFetches = 32;
constexpr unsigned kFetchesAtCopySpeed = 3;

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
  std::vector<engine::ByteRange> headers(places.size());
  for (std::size_t i = 0; i < places.size(); ++i) headers[i] = {.offset = ranges_[places[i]].offset, .size = kSize};
  std::array<std::byte, kHeadersPerFetch * kSize> buffer;
  const Bytes bytes = Bytes(buffer).first(places.size() * kSize);
  if (!source_.read(headers, bytes)) return false;
  for (std::size_t i = 0; i < places.size(); ++i) {
    const std::optional<std::uint64_t> size = heap_.format.collection_size(bytes.subspan(i * kSize));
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

  const std::size_t depth = source_.io_depth() > 1    ? std::min(source_.io_depth(), kMostHeapFetches)
                            : workers().threads() > 1 ? kFetchesAtCopySpeed
                                                      : 1;
  std::deque<Fetch> fetches;
  for (std::size_t next = 0; next < ranges_.size() || !fetches.empty(); fetches.pop_front()) {
    while (next < ranges_.size() && fetches.size() < depth && add_fetch(fetches, next)) next = fetches.back().last;
    if (fetches.empty()) return Reason::budget;
    Fetch& fetch = fetches.front();
    if (!finish(fetch)) return Reason::bad_heap;
    ConstBytes rest = fetch.buffer.bytes();
    for (std::size_t i = fetch.first; i < fetch.last; rest = rest.subspan(ranges_[i++].size)) {
      const auto collection = codec::HeapCollection::parse(heap_.format, rest.first(ranges_[i].size), table);
      if (!collection) return Reason::bad_heap;
      if (const std::optional<Reason> refusal = visit(i, *collection)) return refusal;
    }
  }
  return std::nullopt;
}

// False if the budget has no room for it.
bool HeapReader::add_fetch(std::deque<Fetch>& fetches, std::size_t first) {
  std::vector<engine::ByteRange> merged{ranges_[first]};
  std::size_t bytes = ranges_[first].size;
  std::size_t last = first + 1;
  for (; last < ranges_.size() && bytes + ranges_[last].size <= kHeapFetchBytes; bytes += ranges_[last++].size) {
    if (merged.back().offset + merged.back().size == ranges_[last].offset) {
      merged.back().size += ranges_[last].size;
    } else {
      merged.push_back(ranges_[last]);
    }
  }
  Fetch& fetch = fetches.emplace_back(runtime_.cache(), bytes);
  if (!fetch.buffer) {
    fetches.pop_back();
    return false;
  }
  fetch.first = first;
  fetch.last = last;
  fetch.ranges = std::move(merged);
  if (fetches.size() > 1) {
    fetch.task = workers().start(
        engine::Priority::kNow, [this, &fetch] { fetch.succeeded = source_.read(fetch.ranges, fetch.buffer.bytes()); });
  }
  return true;
}

bool HeapReader::finish(Fetch& fetch) {
  if (fetch.task.job() == nullptr) return source_.read(fetch.ranges, fetch.buffer.bytes());
  workers().finish(fetch.task, engine::Priority::kNow);
  return fetch.succeeded;
}

engine::Workers& HeapReader::workers() const {
  return source_.io_depth() > 1 ? runtime_.io_workers() : runtime_.cpu_workers();
}

}  // namespace h5jet::dataset
