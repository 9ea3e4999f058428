// Where a datatype's elements, in the form that the file stores, name objects of the global heap.
#pragma once

#include <cstdint>
#include <vector>

#include "tools/library.h"

namespace h5jet::tools {

// A heap ID is the address of a collection, then the index of an object in it.
inline constexpr std::size_t kHeapIndexSize = 4;
// Before its heap ID, a variable-length value has its length. An H5R_ref_t has its kind and flags, then a length.
inline constexpr std::size_t kLengthSize = 4;
inline constexpr std::size_t kReferencePrefixSize = 2 + kLengthSize;

struct StoredType {
  enum class Kind : std::uint8_t {
    kPlain,            // names no heap object
    kVariableLength,   // a string or a sequence; `parts` has a sequence's base type, unless that is plain
    kRegionReference,  // hdset_reg_ref_t
    kReference,        // H5R_ref_t
    kCompound,         // `parts` has the members that are not plain
    kArray,            // `parts` has the base type
  };

  [[nodiscard]] bool uses_heap() const { return kind != Kind::kPlain; }

  Kind kind = Kind::kPlain;
  std::uint64_t size = 0;
  std::uint64_t offset = 0;  // of a member in its compound
  std::vector<StoredType> parts;
};

// `type` is as H5Dget_type or H5Aget_type gives it, which is with the sizes and offsets that it has in memory.
StoredType stored_type(const Library& h5, hid_t type, std::size_t address_size);

}  // namespace h5jet::tools
