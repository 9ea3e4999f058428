#include "metadata/dataset.h"

#include <algorithm>
#include <optional>

#include "metadata/chunk_index.h"

namespace h5jet::metadata {
namespace {

constexpr unsigned kMostDimensions = 32;
constexpr std::size_t kMostChunksOfBox = 64;
constexpr std::uint64_t kLargestCachedChunk = kMiB;  // of a larger one without filters, HDF5 reads only what it needs
constexpr std::uint64_t kSieveBytes = 64 * kKiB;     // the least that HDF5 reads of contiguous data
constexpr unsigned kContiguousClass = 1;
constexpr unsigned kChunkedClass = 2;
constexpr unsigned kSingleChunkIsFiltered = 0x02;

enum IndexType : std::uint8_t { kBtree1, kSingleChunk, kImplicit, kFixedArray, kExtensibleArray, kBtree2 };

// The part of the box inside the extent. Empty if there is none, or the ranks differ.
std::optional<goal::Data> clip(goal::Data box, const Coordinates& dims) {
  if (box.start.empty()) box = {.start = Coordinates(dims.size()), .count = dims};
  if (box.start.size() != dims.size() || box.count.size() != dims.size()) return std::nullopt;
  for (std::size_t d = 0; d < dims.size(); ++d) {
    if (box.start[d] >= dims[d] || box.count[d] == 0) return std::nullopt;
    box.count[d] = std::min(box.count[d], dims[d] - box.start[d]);
  }
  return box;
}

void add_contiguous(std::uint64_t address, std::uint64_t size, const Dataspace& space, const Goal& goal,
                    Children& out) {
  const auto* data = std::get_if<goal::Data>(&goal);
  const std::optional<goal::Data> box = data != nullptr ? clip(*data, space.dims) : std::nullopt;
  if (!box) return;
  const std::uint64_t total = size;
  std::uint64_t skip = 0;
  std::uint64_t first_run = size;
  for (std::size_t d = 0; d < space.dims.size(); ++d) {
    size /= space.dims[d];  // now that of one step along this axis
    skip += box->start[d] * size;
    if (box->count[d] < space.dims[d]) first_run = box->count[d] * size;
  }
  out.add(address, skip, std::max(first_run, std::min(kSieveBytes, total - skip)));
}

std::vector<Coordinates> first_chunks(const goal::Data& box, const Coordinates& chunk) {
  Coordinates at(chunk.size());
  for (std::size_t d = 0; d < at.size(); ++d) at[d] = box.start[d] / chunk[d];
  std::vector<Coordinates> chunks;
  for (bool more = true; more && chunks.size() < kMostChunksOfBox;) {
    chunks.push_back(at);
    more = false;
    for (std::size_t d = at.size(); !more && d-- > 0;) {
      more = at[d] < (box.start[d] + box.count[d] - 1) / chunk[d];
      at[d] = more ? at[d] + 1 : box.start[d] / chunk[d];
    }
  }
  return chunks;
}

// Reads the chunk's dimensions, of which the last is the size of an element. Null if the goal needs no index.
std::shared_ptr<ChunkSearch> make_search(Fields& in, unsigned count, std::size_t width, const Dataspace& space,
                                         const Goal& goal) {
  if (count < 2 || count > kMostDimensions + 1) return nullptr;
  auto search = std::make_shared<ChunkSearch>();
  for (unsigned d = 0; d < count; ++d) {
    search->chunk.push_back(in.number(width));
    if (search->chunk.back() == 0) return nullptr;
    search->chunk_bytes *= search->chunk.back();
  }
  search->chunk.pop_back();
  if (const auto* chunks = std::get_if<goal::Chunks>(&goal)) {
    search->chunks = chunks->scaled;
    std::erase_if(search->chunks, [&](const Coordinates& scaled) { return scaled.size() != count - 1; });
    std::ranges::sort(search->chunks);
  } else if (const auto* data = std::get_if<goal::Data>(&goal)) {
    const std::optional<goal::Data> box = clip(*data, space.dims);
    if (!data->start.empty() && search->chunk_bytes > kLargestCachedChunk) return nullptr;
    if (box && space.dims.size() == count - 1) search->chunks = first_chunks(*box, search->chunk);
  } else {
    search->whole_index = std::holds_alternative<goal::Index>(goal);
  }
  return search->whole_index || !search->chunks.empty() ? search : nullptr;
}

// An array index numbers the chunks row by row at `maxdims`, with an unlimited axis as the slowest.
void number_chunks(ChunkSearch& search, const Coordinates& maxdims) {
  if (maxdims.size() != search.chunk.size()) return;
  const std::size_t unlimited = std::ranges::find(maxdims, kUndefined) - maxdims.begin();
  for (const Coordinates& scaled : search.chunks) {
    std::uint64_t position = unlimited < maxdims.size() ? scaled[unlimited] : 0;
    for (std::size_t d = 0; d < maxdims.size(); ++d) {
      if (d != unlimited) position = (position * (((maxdims[d] - 1) / search.chunk[d]) + 1)) + scaled[d];
    }
    search.positions.push_back(position);
  }
  std::ranges::sort(search.positions);
}

// From version 4 of the layout message.
void follow_typed_index(Fields& in, const Dataspace& space, const Goal& goal, Children& out) {
  const unsigned flags = in.byte();
  const unsigned count = in.byte();
  const unsigned width = in.byte();
  const std::shared_ptr<ChunkSearch> search = make_search(in, count, width, space, goal);
  if (!search) return;
  number_chunks(*search, space.maxdims);
  // Each index repeats the parameters that are skipped here in its own header.
  switch (in.byte()) {
    case kSingleChunk: {
      const bool filtered = (flags & kSingleChunkIsFiltered) != 0;
      const std::uint64_t size = filtered ? in.length() : search->chunk_bytes;
      in.take(filtered ? 4 : 0);
      if (!search->whole_index) out.add(in.address(), 0, size);
      return;
    }
    case kImplicit: {
      const std::uint64_t address = in.address();
      for (const std::uint64_t position : search->positions)
        out.add(address, position * search->chunk_bytes, search->chunk_bytes);
      return;
    }
    case kFixedArray:
      in.take(1);
      return add_fixed_array(out, in.address(), search);
    case kExtensibleArray:
      in.take(5);
      return add_extensible_array(out, in.address(), search);
    case kBtree2:
      in.take(6);
      return add_btree2(out, in.address(), search);
    default:
      return;
  }
}

}  // namespace

Dataspace parse_dataspace(Fields message) {
  const unsigned version = message.byte();
  const unsigned rank = message.byte();
  const bool has_maxdims = (message.byte() & 1U) != 0;
  message.take(version == 1 ? 5 : 1);
  message.require(rank <= kMostDimensions);
  Dataspace space;
  for (unsigned d = 0; d < rank && message.ok(); ++d) space.dims.push_back(message.length());
  space.maxdims = space.dims;
  if (has_maxdims) std::ranges::generate(space.maxdims, [&] { return message.length_or_unlimited(); });
  return message.ok() ? space : Dataspace{};
}

void follow_layout(Fields message, const Dataspace& space, const Goal& goal, Children& out) {
  const unsigned version = message.byte();
  unsigned count = version < 3 ? message.byte() : 0;
  const unsigned layout_class = message.byte();
  if (version < 3) message.take(5);
  if (layout_class == kContiguousClass && version >= 3) {  // earlier versions do not store the size
    const std::uint64_t address = message.address();
    add_contiguous(address, message.length(), space, goal, out);
  }
  if (layout_class != kChunkedClass) return;
  if (version > 3) return follow_typed_index(message, space, goal, out);
  if (version == 3) count = message.byte();
  const std::uint64_t address = message.address();
  if (const auto* visit = std::get_if<goal::Descendants>(&goal); visit != nullptr && visit->index_roots)
    return add_chunk_btree1_root(out, address, count);
  if (const SearchPtr search = make_search(message, count, 4, space, goal)) add_chunk_btree1(out, address, search);
}

}  // namespace h5jet::metadata
