// The program's buffer in a read of variable-length values. Only the calling thread uses it.
#pragma once

#include <vector>

#include "cache/cache.h"
#include "connector/describe/vlen.h"
#include "layout/plan.h"
#include "record/conversion.h"

namespace h5jet::dataset {

// An element is claimed, then given memory, then filled. Unless `keep` is called, the destructor frees every value and
// leaves its element null, so that the native connector can do the read again without a leak.
class VlenBuffer {
 public:
  // `base` converts the elements of one value.
  VlenBuffer(cache::Cache& cache, void* buffer, describe::VlenKind kind, const record::Conversion& base,
             const describe::VlenAllocator& allocator)
      : cache_(cache), buffer_(static_cast<std::byte*>(buffer)), kind_(kind), base_(base), allocator_(allocator) {}
  VlenBuffer(const VlenBuffer&) = delete;
  VlenBuffer& operator=(const VlenBuffer&) = delete;
  ~VlenBuffer();

  [[nodiscard]] bool uses_programs_allocator() const { return allocator_.allocate != nullptr; }
  [[nodiscard]] std::uint64_t stored_size(std::uint32_t length) const { return length * base_.source_size(); }
  [[nodiscard]] Bytes first_elements(std::uint64_t count) const {
    return {buffer_, count * (is_string() ? sizeof(char*) : sizeof(hvl_t))};
  }

  // Makes the elements of `rows.memory` null, and lists their numbers in `elements`. False if the budget has no room to
  // remember them.
  bool claim(const layout::Rows& rows, std::uint64_t* elements);
  // For a value of `length` characters or base elements. False if malloc fails. Throws Error if the program's allocator
  // does, which fails the read on stock HDF5 too.
  bool allocate(std::uint64_t element, std::uint32_t length);
  // With the length that was allocated.
  void fill(std::uint64_t element, const std::byte* stored, std::uint32_t length) const;
  void keep() noexcept { claimed_.clear(); }

 private:
  [[nodiscard]] bool is_string() const { return kind_ == describe::VlenKind::kString; }
  [[nodiscard]] std::byte* memory_of(std::uint64_t element) const;
  void set(std::uint64_t element, void* memory, std::size_t length) const;
  bool remember(const layout::Rows& rows);
  void release(std::uint64_t element) const;

  cache::Cache& cache_;
  std::byte* buffer_;
  describe::VlenKind kind_;
  const record::Conversion& base_;
  describe::VlenAllocator allocator_;
  cache::Reservation reservation_;  // for `claimed_`
  std::vector<layout::Rows> claimed_;
};

}  // namespace h5jet::dataset
