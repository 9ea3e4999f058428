#include "freespace/checked_class.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace h5jet::freespace {
namespace {

// Bounds the space that a faulty `reserve` can waste at a time.
constexpr std::uint64_t kLargestReserve = 1024 * kMiB;

// Callbacks get the largest size, so that one that is wrong about its own reaches no other section's record.
using SerialBytes = std::array<std::uint8_t, H5JET_LARGEST_SERIAL_SIZE>;

h5jet_section copy_of(const Section& section) {
  return {.offset = section.range.offset, .size = section.range.size, .state = section.state, .type = section.type};
}

Range range_of(const h5jet_section& section) { return {section.offset, section.size}; }

}  // namespace

bool is_class_name(std::string_view name) noexcept {
  return !name.empty() && name.size() <= H5JET_LONGEST_CLASS_NAME &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string_view::npos;
}

CheckedClass::CheckedClass(const h5jet_section_class& table, std::uint64_t block_size)
    : table_(table), tally_(tally_of_class(table.name)) {
  h5jet_section_class copy = table;
  started_ = table.init_cls == nullptr || table.init_cls(&copy, block_size);
  table_.cls_private = copy.cls_private;
}

CheckedClass::~CheckedClass() {
  if (started_ && table_.term_cls != nullptr) table_.term_cls(&table_);
}

void CheckedClass::take_state(const h5jet_section& copy, Section& section) const {
  section.state = copy.state;
  if (range_of(copy) != section.range) ++tally_.faults;
}

std::optional<Section> CheckedClass::add(Range range, const Request* reserved_for) const {
  h5jet_section copy = copy_of({.range = range, .type = type()});
  const Request request = reserved_for != nullptr ? *reserved_for : Request{};
  if (table_.add != nullptr && !table_.add(&table_, &copy, reserved_for != nullptr ? &request : nullptr)) {
    return std::nullopt;
  }
  if (copy.size != 0 && range.contains(range_of(copy))) return Section{range_of(copy), copy.state, type()};
  ++tally_.faults;
  free({range, copy.state, type()});
  return std::nullopt;
}

void CheckedClass::free(const Section& section) const {
  h5jet_section copy = copy_of(section);
  if (table_.free != nullptr) table_.free(&table_, &copy);
}

bool CheckedClass::valid(const Section& section) const {
  const h5jet_section copy = copy_of(section);
  return table_.valid == nullptr || table_.valid(&table_, &copy);
}

void CheckedClass::serialize(const Section& section, Bytes bytes) const {
  if (table_.serialize == nullptr || bytes.empty()) return;
  const h5jet_section copy = copy_of(section);
  SerialBytes scratch{};
  table_.serialize(&table_, &copy, scratch.data());
  std::memcpy(bytes.data(), scratch.data(), bytes.size());
}

std::optional<Section> CheckedClass::deserialize(Range range, ConstBytes bytes) const {
  if (table_.deserialize == nullptr || bytes.size() != serial_size()) return std::nullopt;
  Section section{.range = range, .type = type()};
  h5jet_section copy = copy_of(section);
  SerialBytes scratch{};
  std::ranges::copy(bytes, reinterpret_cast<std::byte*>(scratch.data()));
  if (!table_.deserialize(&table_, &copy, scratch.data())) return std::nullopt;
  take_state(copy, section);
  return section;
}

h5jet_merge_answer CheckedClass::can_merge(const Section& section, const Section& neighbour) const {
  if (table_.can_merge == nullptr) return H5JET_MERGE_ABSORB;
  const h5jet_section own = copy_of(section);
  const h5jet_section other = copy_of(neighbour);
  return table_.can_merge(&table_, &own, &other);
}

void CheckedClass::merge(Section& section, const Section& absorbed) const {
  section.range = {std::min(section.range.offset, absorbed.range.offset), section.range.size + absorbed.range.size};
  if (table_.merge == nullptr) return;
  h5jet_section own = copy_of(section);
  const h5jet_section other = copy_of(absorbed);
  table_.merge(&table_, &own, &other);
  take_state(own, section);
}

std::uint64_t CheckedClass::shrink(Section& section, bool closing) const {
  h5jet_section copy = copy_of(section);
  if (table_.can_shrink != nullptr && !table_.can_shrink(&table_, &copy, closing)) return section.range.size;
  if (table_.shrink == nullptr) return 0;
  table_.shrink(&table_, &copy);
  section.state = copy.state;
  if (copy.offset == section.range.offset && copy.size <= section.range.size) return copy.size;
  ++tally_.faults;
  return section.range.size;
}

std::uint64_t CheckedClass::reserve(const Request& request) const {
  const Request copy = request;
  const std::uint64_t size = table_.reserve == nullptr ? 0 : table_.reserve(&table_, &copy);
  if (size == 0 || (size >= request.size && size <= kLargestReserve)) return size;
  ++tally_.faults;
  return 0;
}

std::optional<std::uint64_t> CheckedClass::split(Section& section, const Request& request) const {
  std::uint64_t offset = round_up(section.range.offset, request.alignment);
  if (!section.range.contains({offset, request.size})) return std::nullopt;
  if (table_.split == nullptr) return offset;
  h5jet_section copy = copy_of(section);
  const Request asked = request;
  const bool serves = table_.split(&table_, &copy, &asked, &offset);
  take_state(copy, section);
  if (!serves) return std::nullopt;
  if (offset % request.alignment == 0 && section.range.contains({offset, request.size})) return offset;
  ++tally_.faults;
  return std::nullopt;
}

std::string CheckedClass::debug(const Section& section) const {
  std::array<char, 128> text{};
  const h5jet_section copy = copy_of(section);
  if (table_.debug != nullptr) table_.debug(&table_, &copy, text.data(), text.size());
  return {text.data(), strnlen(text.data(), text.size())};
}

}  // namespace h5jet::freespace
