#include "tools/stored_type.h"

#include <algorithm>

namespace h5jet::tools {
namespace {

using Kind = StoredType::Kind;

constexpr const char* kDamaged = "a datatype is damaged";

StoredType stored_reference(std::size_t memory_size, std::size_t address_size) {
  if (memory_size == sizeof(hobj_ref_t)) return {.size = address_size};
  const std::size_t id_size = address_size + kHeapIndexSize;
  if (memory_size == sizeof(hdset_reg_ref_t)) return {.kind = Kind::kRegionReference, .size = id_size};
  return {.kind = Kind::kReference, .size = kReferencePrefixSize + id_size};
}

// A member whose size differs in the file moves all later members by the difference.
StoredType stored_compound(const Library& h5, hid_t type, std::size_t address_size) {
  std::vector<std::pair<std::size_t, int>> members;  // offset in memory, and number
  const int count = h5.H5Tget_nmembers(type);
  members.reserve(std::max(count, 0));
  for (int i = 0; i < count; ++i) members.emplace_back(h5.H5Tget_member_offset(type, i), i);
  std::ranges::sort(members);

  StoredType compound;
  std::uint64_t shift = 0;  // modulo 2^64, since a member can shrink
  for (const auto& [offset, number] : members) {
    const host::Id member = h5.own(h5.H5Tget_member_type(type, number), kDamaged);
    StoredType part = stored_type(h5, member.get(), address_size);
    part.offset = offset + shift;
    shift += part.size - h5.H5Tget_size(member.get());
    if (part.uses_heap()) compound.parts.push_back(std::move(part));
  }
  compound.kind = compound.parts.empty() ? Kind::kPlain : Kind::kCompound;
  compound.size = h5.H5Tget_size(type) + shift;
  return compound;
}

}  // namespace

StoredType stored_type(const Library& h5, hid_t type, std::size_t address_size) {
  const std::size_t memory_size = h5.H5Tget_size(type);
  const H5T_class_t type_class = h5.H5Tget_class(type);
  if (type_class == H5T_REFERENCE) return stored_reference(memory_size, address_size);
  if (type_class == H5T_COMPOUND) return stored_compound(h5, type, address_size);

  StoredType stored{.kind = Kind::kVariableLength, .size = kLengthSize + address_size + kHeapIndexSize};
  if (type_class == H5T_STRING && h5.H5Tis_variable_str(type) > 0) return stored;
  if (type_class != H5T_VLEN && type_class != H5T_ARRAY) return {.size = memory_size};

  const host::Id base_type = h5.own(h5.H5Tget_super(type), kDamaged);
  StoredType base = stored_type(h5, base_type.get(), address_size);
  if (type_class == H5T_ARRAY) {
    stored.kind = base.uses_heap() ? Kind::kArray : Kind::kPlain;
    stored.size = memory_size / std::max<std::size_t>(h5.H5Tget_size(base_type.get()), 1) * base.size;
  }
  if (base.uses_heap()) stored.parts.push_back(std::move(base));
  return stored;
}

}  // namespace h5jet::tools
