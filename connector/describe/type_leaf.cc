#include "connector/describe/type_leaf.h"

#include <algorithm>
#include <memory>
#include <vector>

#include "connector/describe/type_probe.h"
#include "record/lookup.h"
#include "record/text.h"

namespace h5jet::describe {
namespace {

using record::Conversion;

std::optional<record::Text> describe_text(const host::Api& h5, hid_t type) {
  using Padding = record::Text::Padding;
  const std::size_t size = h5.H5Tget_size(type);
  switch (h5.H5Tget_strpad(type)) {
    case H5T_STR_NULLTERM:
      return record::Text{size, Padding::kTerminated};
    case H5T_STR_NULLPAD:
      return record::Text{size, Padding::kNulls};
    case H5T_STR_SPACEPAD:
      return record::Text{size, Padding::kSpaces};
    default:
      return std::nullopt;
  }
}

bool is_enumeration_of(const host::Api& h5, hid_t type, hid_t integer) {
  if (h5.H5Tget_class(type) != H5T_ENUM) return false;
  const host::Id base(h5, h5.H5Tget_super(type));
  return base && h5.H5Tequal(base.get(), integer) > 0;
}

bool is_pair_of_parts(const host::Api& h5, hid_t type, hid_t complex) {
  if (h5.H5Tget_class(type) != H5T_COMPOUND || h5.H5Tget_nmembers(type) != 2) return false;
  const host::Id part(h5, h5.H5Tget_super(complex));
  const auto is_part = [&](unsigned index) {
    const host::Id member(h5, h5.H5Tget_member_type(type, index));
    return member && h5.H5Tequal(member.get(), part.get()) > 0;
  };
  return part && is_part(0) && is_part(1);
}

std::optional<Conversion> copy_if_host_does(const host::Api& h5, hid_t source, hid_t target) {
  if (h5.H5Tget_size(source) != h5.H5Tget_size(target)) return std::nullopt;
  const Conversion copy = Conversion::identity(h5.H5Tget_size(source));
  const std::optional<Probe> probe = Probe::run_on_pattern(h5, source, target);
  return probe && probe->agrees_with(copy) ? std::optional(copy) : std::nullopt;
}

}  // namespace

std::unordered_map<std::string, unsigned> members_by_name(const host::Api& h5, hid_t type) {
  std::unordered_map<std::string, unsigned> members;
  const int count = h5.H5Tget_nmembers(type);
  for (int i = 0; i < count; ++i) {
    const std::unique_ptr<char, decltype(h5.H5free_memory)> name(h5.H5Tget_member_name(type, i), h5.H5free_memory);
    if (!name || !members.emplace(name.get(), i).second) return {};
  }
  return members;
}

std::optional<Conversion> plan_text(const host::Api& h5, hid_t source, hid_t target) {
  const std::optional<record::Text> from = describe_text(h5, source);
  const std::optional<record::Text> to = describe_text(h5, target);
  return from && to ? std::optional(record::convert_text(*from, *to)) : std::nullopt;
}

std::optional<Conversion> plan_enumerations(const host::Api& h5, hid_t source, hid_t target) {
  const std::size_t source_size = h5.H5Tget_size(source);
  const std::size_t target_size = h5.H5Tget_size(target);
  if (std::max(source_size, target_size) > sizeof(record::Replacement::source)) return std::nullopt;
  const auto targets = members_by_name(h5, target);
  std::vector<record::Replacement> table;
  std::vector<std::byte> values;
  for (const auto& [name, index] : members_by_name(h5, source)) {
    const auto match = targets.find(name);
    record::Replacement& entry = table.emplace_back();
    if (match == targets.end() || h5.H5Tget_member_value(source, index, entry.source.data()) < 0 ||
        h5.H5Tget_member_value(target, match->second, entry.target.data()) < 0) {
      return std::nullopt;
    }
    values.insert(values.end(), entry.source.data(), entry.source.data() + source_size);
  }
  if (table.empty()) return std::nullopt;
  Conversion conversion = record::convert_by_table(source_size, target_size, table);
  const std::optional<Probe> probe = Probe::run(h5, source, target, std::move(values));
  return probe && probe->agrees_with(conversion) ? std::optional(std::move(conversion)) : std::nullopt;
}

std::optional<Conversion> plan_complex_copy(const host::Api& h5, hid_t source, hid_t target) {
  const bool alike = is_pair_of_parts(h5, source, target) || is_pair_of_parts(h5, target, source);
  return alike ? copy_if_host_does(h5, source, target) : std::nullopt;
}

std::optional<Conversion> plan_h5py_copy(const host::Api& h5, hid_t source, hid_t target) {
  const bool alike = h5.H5Tget_class(source) == H5T_BITFIELD || h5.H5Tget_class(target) == H5T_BITFIELD ||
                     is_enumeration_of(h5, source, target) || is_enumeration_of(h5, target, source);
  return alike ? copy_if_host_does(h5, source, target) : plan_complex_copy(h5, source, target);
}

}  // namespace h5jet::describe
