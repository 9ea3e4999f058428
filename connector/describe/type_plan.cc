#include "connector/describe/type_plan.h"

#include <algorithm>

#include "connector/describe/type_leaf.h"
#include "connector/describe/type_number.h"
#include "connector/describe/type_origin.h"
#include "record/composite.h"

namespace h5jet::describe {
namespace {

using record::Conversion;

std::vector<std::size_t> sorted_offsets(const host::Api& h5, hid_t type, std::size_t members) {
  std::vector<std::size_t> offsets(members);
  for (unsigned i = 0; i < members; ++i) offsets[i] = h5.H5Tget_member_offset(type, i);
  std::ranges::sort(offsets);
  return offsets;
}

// A damaged file can describe a member that leaves its record.
bool fits(std::size_t offset, std::size_t size, std::size_t record_size) {
  return offset <= record_size && size <= record_size - offset;
}

bool is_number(H5T_class_t kind) { return kind == H5T_INTEGER || kind == H5T_FLOAT; }

}  // namespace

std::optional<TypePlanner::Plan> TypePlanner::plan(hid_t source, hid_t target) {
  H5T_cdata_t* path = nullptr;
  if (skipped_ == nullptr) {
    if (h5_.H5Tfind(source, source, &path) == nullptr) return std::nullopt;
    skipped_ = path;
  }
  const H5T_conv_t function = h5_.H5Tfind(source, target, &path);
  if (function == nullptr) return std::nullopt;
  if (path == skipped_) return Plan{.conversion = Conversion::identity(h5_.H5Tget_size(source)), .skipped = true};

  // Members of one type share a kernel, which lets neighbours merge.
  const auto known = std::ranges::find(planned_, path, &decltype(planned_)::value_type::first);
  if (known != planned_.end()) return known->second;

  const Origin origin = origin_of(h5_, function);
  if (origin == Origin::kProgram) return std::nullopt;
  std::optional<Conversion> conversion =
      origin == Origin::kH5py ? plan_h5py_copy(h5_, source, target) : plan_by_class(source, target);
  if (!conversion || conversion->source_size() != h5_.H5Tget_size(source) ||
      conversion->target_size() != h5_.H5Tget_size(target)) {
    return std::nullopt;
  }
  const Plan plan{.conversion = *std::move(conversion), .sees_target = path->need_bkg == H5T_BKG_YES};
  return planned_.emplace_back(path, plan).second;
}

std::optional<Conversion> TypePlanner::plan_by_class(hid_t source, hid_t target) {
  const H5T_class_t from = h5_.H5Tget_class(source);
  const H5T_class_t to = h5_.H5Tget_class(target);
  if (is_number(from) && is_number(to)) return plan_numbers(h5_, source, target);
  if (from == H5T_ENUM && is_number(to)) {
    const host::Id base(h5_, h5_.H5Tget_super(source));
    const std::optional<Plan> numbers = base ? plan(base.get(), target) : std::nullopt;
    return numbers ? std::optional(numbers->conversion) : std::nullopt;
  }
  if (from == kComplexClass || to == kComplexClass) return plan_complex_copy(h5_, source, target);
  switch (from == to ? from : H5T_NO_CLASS) {
    case H5T_BITFIELD:
      return h5_.H5Tget_size(source) == h5_.H5Tget_size(target) ? plan_numbers(h5_, source, target) : std::nullopt;
    case H5T_STRING:
      return plan_text(h5_, source, target);
    case H5T_ENUM:
      return plan_enumerations(h5_, source, target);
    case H5T_ARRAY:
      return plan_arrays(source, target);
    case H5T_COMPOUND:
      return plan_compounds(source, target);
    default:
      return std::nullopt;
  }
}

// HDF5 has found a path, so the two have one shape.
std::optional<Conversion> TypePlanner::plan_arrays(hid_t source, hid_t target) {
  const host::Id from(h5_, h5_.H5Tget_super(source));
  const host::Id to(h5_, h5_.H5Tget_super(target));
  const std::optional<Plan> element = from && to ? plan(from.get(), to.get()) : std::nullopt;
  if (!element) return std::nullopt;
  const std::size_t length = h5_.H5Tget_size(source) / element->conversion.source_size();
  return length > 0 ? std::optional(record::convert_arrays(element->conversion, length)) : std::nullopt;
}

std::optional<Conversion> TypePlanner::plan_compounds(hid_t source, hid_t target) {
  const std::size_t source_size = h5_.H5Tget_size(source);
  const std::size_t target_size = h5_.H5Tget_size(target);
  const auto sources = members_by_name(h5_, source);
  const auto targets = members_by_name(h5_, target);
  if (sources.empty() || targets.empty()) return std::nullopt;

  std::vector<record::Member> members;
  bool in_place = true;  // every common member has one type and one offset on both sides
  std::size_t end = 0;
  for (const auto& [name, index] : sources) {
    const auto match = targets.find(name);
    if (match == targets.end()) continue;
    const host::Id from(h5_, h5_.H5Tget_member_type(source, index));
    const host::Id to(h5_, h5_.H5Tget_member_type(target, match->second));
    const std::optional<Plan> part = from && to ? plan(from.get(), to.get()) : std::nullopt;
    if (!part) return std::nullopt;
    const std::size_t source_offset = h5_.H5Tget_member_offset(source, index);
    const std::size_t target_offset = h5_.H5Tget_member_offset(target, match->second);
    if (!fits(source_offset, part->conversion.source_size(), source_size) ||
        !fits(target_offset, part->conversion.target_size(), target_size)) {
      return std::nullopt;
    }
    members.push_back({source_offset, target_offset, part->conversion});
    in_place &= part->skipped && source_offset == target_offset;
    end = std::max(end, source_offset + part->conversion.source_size());
  }

  // When one record is just the first members of the other, HDF5 copies them in one piece, gaps included.
  if (in_place && sources.size() != targets.size() && members.size() == std::min(sources.size(), targets.size())) {
    const hid_t longer = sources.size() > targets.size() ? source : target;
    if (sorted_offsets(h5_, longer, std::max(sources.size(), targets.size()))[members.size()] >= end) {
      members = {{.conversion = Conversion::identity(end)}};
    }
  }
  return record::convert_records(source_size, target_size, std::move(members));
}

}  // namespace h5jet::describe
