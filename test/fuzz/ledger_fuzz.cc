// Any bytes as an object header, and as a file with a ledger. A ledger that the parser accepts must be safe to allocate
// from, and survive a round trip.
#include <xxhash.h>

#include <algorithm>
#include <cstdlib>
#include <string_view>

#include "freespace/object_header.h"
#include "freespace/superblock.h"
#include "test/unit/freespace/memory_disk.h"

namespace h5jet::freespace {
namespace {

constexpr std::uint64_t kPlace = 64 * kKiB;

void require(bool holds) {
  if (!holds) std::abort();
}

void allocate_from(const Ledger& ledger) {
  const std::vector<Range> listed = ledger.sorted_ranges();
  Manager manager(kBuiltIn, kBlock);
  manager.deserialize(ledger.groups);
  std::vector<Range> given;
  std::uint64_t end = ledger.place().end();
  for (const std::uint64_t size : {1, 2048, 5000, 40, 20'000, 2048}) {
    const Range range{manager.allocate({size, size == 40 ? 64U : 1U, 0, size == 2048}, end), size};
    require(!overlaps(given, range));
    given.insert(std::ranges::upper_bound(given, range), range);
    std::uint64_t covered = range.offset;
    for (const Range hole : listed) covered = hole.contains({covered, 1}) ? hole.end() : covered;
    require(range.offset >= ledger.place().end() || covered >= range.end());
  }
}

void examine(const MemoryDisk& disk, Range allocated) {
  const FoundLedger found = find_ledger(disk, allocated);
  if (found.state != LedgerState::valid) return require(found.ledger.groups.empty());
  require(allocated.contains(found.ledger.place()));
  MemoryDisk again;
  again.put(found.ledger.offset, encode(found.ledger));
  require(find_ledger(again, Range::between(allocated.offset, found.ledger.place().end())).ledger == found.ledger);
  allocate_from(found.ledger);
}

void examine_as_header(ConstBytes input) {
  constexpr std::string_view kSuperblock = "\x89HDF\r\n\x1a\n\x02\x08\x08";
  constexpr std::uint64_t kAddress = 64;
  MemoryDisk disk;
  disk.put(0, std::as_bytes(std::span(kSuperblock)));
  disk.put(kAddress, input);
  const std::optional<Range> storage = ObjectHeaders(disk, 0).contiguous_storage(kAddress);
  require(!storage || storage->end() >= storage->offset);
}

// Gives the input a trailer's place, checksum and signature, which mutation alone would never find.
void seal(Bytes footer) {
  const RecordView trailer(footer.last(kTrailerSize), std::endian::little);
  trailer.put<std::uint64_t>(0, kPlace);
  trailer.put<std::uint64_t>(8, footer.size() - kTrailerSize);
  trailer.put<std::uint64_t>(40, XXH3_64bits(footer.data(), footer.size() - 16));
  std::ranges::copy(ConstBytes(encode({})).last(8), footer.last(8).begin());
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const ConstBytes input = std::as_bytes(std::span(data, size));
  MemoryDisk raw;
  raw.now.bytes.assign(input.begin(), input.end());
  if (size >= 16 && size % 2 == 0) raw.now.hint.assign(input.begin(), input.begin() + 16);
  examine(raw, read_allocated_range(raw).value_or(Range{0, size}));
  examine_as_header(input);

  if (size < kTrailerSize) return 0;
  MemoryDisk sealed;
  sealed.put(kPlace, input);
  seal(Bytes(sealed.now.bytes).last(size));
  examine(sealed, {0, kPlace + size});
  return 0;
}

}  // namespace h5jet::freespace
