#include "freespace/ledger.h"

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <optional>
#include <utility>

#include "freespace/checked_class.h"
#include "freespace/disk.h"
#include "h5jet/record.h"

namespace h5jet::freespace {
namespace {

using std::uint32_t;
using std::uint64_t;

constexpr std::endian kOrder = std::endian::little;
constexpr uint64_t kSignature = 0x4c5f74656a356889;  // "\x89h5jet_L"
constexpr uint64_t kSmallestSuperblock = 48;

// The offsets of the fields. Every version keeps the trailer.
namespace trailer {
constexpr std::size_t kOffset = 0, kBodySize = 8, kSuperblock = 16, kNonce = 24, kGroups = 32, kVersion = 36,
                      kChecksum = 40, kMark = 48;
}
namespace group {
constexpr std::size_t kType = 0, kSerialSize = 4, kCount = 8, kName = 16, kNameSize = 16, kSize = 32;
}
namespace entry {
constexpr std::size_t kOffset = 0, kLength = 8, kState = 16;
}
namespace hint {
constexpr std::size_t kEnd = 0, kNonce = 8, kSize = 16;
}

std::size_t encoded_size(const SectionGroup& sections) {
  return group::kSize + sections.ranges.size() * (entry::kState + sections.serial_size);
}

uint64_t checksum_of(ConstBytes footer) {
  return XXH3_64bits(footer.data(), footer.size() - kTrailerSize + trailer::kChecksum);
}

void encode_group(const SectionGroup& sections, RecordView out) {
  out.put<uint32_t>(group::kType, sections.type);
  out.put<uint32_t>(group::kSerialSize, sections.serial_size);
  out.put<uint64_t>(group::kCount, sections.ranges.size());
  for (std::size_t i = 0; i < sections.name.size(); ++i) out.put<char>(group::kName, i, sections.name[i]);
  const RecordArray entries = out.records(group::kSize, entry::kState + sections.serial_size, sections.ranges.size());
  for (std::size_t i = 0; i < entries.count(); ++i) {
    entries[i].put<uint64_t>(entry::kOffset, sections.ranges[i].offset);
    entries[i].put<uint64_t>(entry::kLength, sections.ranges[i].size);
    std::ranges::copy(sections.state(i), entries[i].buffer(entry::kState, sections.serial_size).begin());
  }
}

std::optional<SectionGroup> decode_group(ConstBytes bytes, Range allowed) {
  const auto head = ConstRecordView::over(bytes, group::kSize, kOrder);
  if (!head) return std::nullopt;
  const auto* name = reinterpret_cast<const char*>(head->buffer(group::kName, group::kNameSize).data());
  SectionGroup sections{.type = head->get<uint32_t>(group::kType),
                        .name = {name, strnlen(name, group::kNameSize)},
                        .serial_size = head->get<uint32_t>(group::kSerialSize)};
  if (!is_class_name(sections.name) || sections.serial_size > H5JET_LARGEST_SERIAL_SIZE) return std::nullopt;
  const auto entries = ConstRecordArray::over(bytes.subspan(group::kSize), entry::kState + sections.serial_size,
                                              head->get<uint64_t>(group::kCount), kOrder);
  if (!entries) return std::nullopt;
  for (std::size_t i = 0; i < entries->count(); ++i) {
    const ConstRecordView record = (*entries)[i];
    const Range range{record.get<uint64_t>(entry::kOffset), record.get<uint64_t>(entry::kLength)};
    if (range.empty() || !allowed.contains(range)) return std::nullopt;
    sections.ranges.push_back(range);
    const ConstBytes state = record.buffer(entry::kState, sections.serial_size);
    sections.states.insert(sections.states.end(), state.begin(), state.end());
  }
  return sections;
}

bool decode_body(ConstBytes body, uint32_t groups, Ledger& ledger) {
  const Range allowed = Range::between(ledger.superblock + kSmallestSuperblock, ledger.offset);
  for (uint32_t i = 0; i < groups; ++i) {
    std::optional<SectionGroup> sections = decode_group(body, allowed);
    if (!sections) return false;
    body = body.subspan(encoded_size(*sections));
    ledger.groups.push_back(std::move(*sections));
  }
  const std::vector<Range> ranges = ledger.sorted_ranges();
  const auto overlap = [](Range low, Range high) { return low.end() > high.offset; };
  return body.empty() && std::ranges::adjacent_find(ranges, overlap) == ranges.end();
}

// The ledger whose last byte is the last of `span`, which starts at the superblock.
FoundLedger read_ledger(const Disk& disk, Range span) {
  std::array<std::byte, kTrailerSize> last{};
  if (span.size < kSmallestSuperblock + kTrailerSize) return {};
  const uint64_t body_end = span.end() - kTrailerSize;
  const ConstRecordView fields(last, kOrder);
  if (!disk.read(body_end, last) || fields.get<uint64_t>(trailer::kMark) != kSignature) return {};

  Ledger ledger{.offset = fields.get<uint64_t>(trailer::kOffset),
                .superblock = fields.get<uint64_t>(trailer::kSuperblock),
                .nonce = fields.get<uint64_t>(trailer::kNonce)};
  const auto body_size = fields.get<uint64_t>(trailer::kBodySize);
  if (body_size > body_end - span.offset - kSmallestSuperblock || body_size > kLargestLedger - kTrailerSize) {
    return {LedgerState::damaged};
  }
  std::vector<std::byte> footer(body_size + kTrailerSize);
  if (!disk.read(body_end - body_size, footer) || checksum_of(footer) != fields.get<uint64_t>(trailer::kChecksum)) {
    return {LedgerState::damaged};
  }
  if (ledger.offset != body_end - body_size || ledger.superblock != span.offset) return {LedgerState::stale};
  const auto version = fields.get<uint32_t>(trailer::kVersion);
  if (version > kLedgerVersion) return {LedgerState::newer};
  if (version == 0 ||
      !decode_body(ConstBytes(footer).first(body_size), fields.get<uint32_t>(trailer::kGroups), ledger)) {
    return {LedgerState::damaged};
  }
  return {LedgerState::valid, std::move(ledger)};
}

FoundLedger follow_hint(const Disk& disk, Range allocated) {
  const std::vector<std::byte> bytes = disk.hint();
  if (bytes.empty()) return {};
  const auto fields = ConstRecordView::over(bytes, hint::kSize, kOrder);
  if (!fields || fields->get<uint64_t>(hint::kEnd) > allocated.end()) return {LedgerState::stale};
  FoundLedger found = read_ledger(disk, Range::between(allocated.offset, fields->get<uint64_t>(hint::kEnd)));
  const bool another = found.state == LedgerState::valid && found.ledger.nonce != fields->get<uint64_t>(hint::kNonce);
  if (found.state == LedgerState::absent || another) return {LedgerState::stale};
  return found;
}

}  // namespace

std::string_view name_of(LedgerState state) noexcept {
  constexpr std::array<std::string_view, 5> kNames{"absent", "valid", "stale", "damaged", "newer"};
  return kNames[static_cast<std::size_t>(state)];
}

Range Ledger::place() const noexcept {
  Range range{offset, kTrailerSize};
  for (const SectionGroup& sections : groups) range.size += encoded_size(sections);
  return range;
}

std::vector<Range> Ledger::sorted_ranges() const {
  std::vector<Range> ranges;
  for (const SectionGroup& sections : groups)
    ranges.insert(ranges.end(), sections.ranges.begin(), sections.ranges.end());
  std::ranges::sort(ranges);
  return ranges;
}

std::vector<std::byte> encode(const Ledger& ledger) {
  std::vector<std::byte> footer(ledger.place().size);
  const RecordView whole(footer, kOrder);
  std::size_t at = 0;
  for (const SectionGroup& sections : ledger.groups) {
    encode_group(sections, whole.record(at, encoded_size(sections)));
    at += encoded_size(sections);
  }
  const RecordView fields = whole.record(at, kTrailerSize);
  fields.put<uint64_t>(trailer::kOffset, ledger.offset);
  fields.put<uint64_t>(trailer::kBodySize, at);
  fields.put<uint64_t>(trailer::kSuperblock, ledger.superblock);
  fields.put<uint64_t>(trailer::kNonce, ledger.nonce);
  fields.put<uint32_t>(trailer::kGroups, ledger.groups.size());
  fields.put<uint32_t>(trailer::kVersion, kLedgerVersion);
  fields.put<uint64_t>(trailer::kChecksum, checksum_of(footer));
  fields.put<uint64_t>(trailer::kMark, kSignature);
  return footer;
}

std::vector<std::byte> encode_hint(const Ledger& ledger) {
  std::vector<std::byte> bytes(hint::kSize);
  const RecordView fields(bytes, kOrder);
  fields.put<uint64_t>(hint::kEnd, ledger.place().end());
  fields.put<uint64_t>(hint::kNonce, ledger.nonce);
  return bytes;
}

FoundLedger find_ledger(const Disk& disk, Range allocated) {
  FoundLedger hinted = follow_hint(disk, allocated);
  if (hinted.state == LedgerState::valid) return hinted;
  FoundLedger last = read_ledger(disk, allocated);
  return last.state != LedgerState::absent ? std::move(last) : std::move(hinted);
}

}  // namespace h5jet::freespace
