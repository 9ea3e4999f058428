// Variable-length types, and the heap that holds their values, as plain descriptions.
// The caller of each function has muted HDF5's error printing.
#pragma once

#include <cstdint>
#include <optional>

#include "codec/global_heap.h"
#include "connector/describe/file.h"

namespace h5jet::describe {

// For a read of fewer, HDF5's cache of collections makes up for its slower work on each value.
inline constexpr std::uint64_t kFewestVlenValues = 256;

enum class VlenKind : std::uint8_t {
  kString,    // a char* in memory
  kSequence,  // an hvl_t
};

// Empty for any other type, even one with variable-length members.
std::optional<VlenKind> vlen_kind(const host::Api& h5, hid_t type);

// False if the program has registered a conversion function of its own between variable-length types.
bool hdf5_converts_vlen(const host::Api& h5, hid_t vlen_type);

struct Heap {
  codec::HeapFormat format;
  std::uint64_t base = 0;  // the offset in the file of address 0, which is after the user block
  std::uint64_t end = 0;   // the address from which HDF5 refuses to read
};

// Empty unless the bytes behind the file's descriptor are the ones that HDF5 would use.
std::optional<Heap> describe_heap(const host::NativeFile& native, const File& file);

// From H5Pset_vlen_mem_manager. Null functions stand for malloc and free.
struct VlenAllocator {
  H5MM_allocate_t allocate = nullptr;
  void* allocate_info = nullptr;
  H5MM_free_t free = nullptr;
  void* free_info = nullptr;
};

std::optional<VlenAllocator> describe_allocator(const host::Library& library, hid_t dxpl);

}  // namespace h5jet::describe
