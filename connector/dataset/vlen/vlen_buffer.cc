#include "connector/dataset/vlen/vlen_buffer.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "connector/dataset/context.h"

namespace h5jet::dataset {
namespace {

template <typename Visit>
void for_each_element(const layout::Rows rows, const Visit& visit) {
  for (std::uint64_t row = 0; row < rows.count; ++row) {
    const std::uint64_t first = rows.memory.offset + (row * rows.memory.row_step);
    for (std::uint64_t i = 0; i < rows.length; ++i) visit(first + (i * rows.memory.step));
  }
}

bool is_one_stretch(const layout::Rows& rows) { return rows.count == 1 && (rows.memory.step == 1 || rows.length == 1); }

}  // namespace

VlenBuffer::~VlenBuffer() {
  for (const layout::Rows& rows : claimed_) for_each_element(rows, [this](std::uint64_t element) { release(element); });
}

bool VlenBuffer::claim(const layout::Rows& rows, std::uint64_t* elements) {
  if (!remember(rows)) return false;
  for_each_element(rows, [&](std::uint64_t element) {
    set(element, nullptr, 0);
    *elements++ = element;
  });
  return true;
}

bool VlenBuffer::remember(const layout::Rows& rows) {
  if (!claimed_.empty() && is_one_stretch(claimed_.back()) && is_one_stretch(rows) &&
      claimed_.back().memory.offset + claimed_.back().length == rows.memory.offset) {
    claimed_.back().length += rows.length;
    claimed_.back().memory.step = 1;
    return true;
  }
  if (claimed_.size() == claimed_.capacity()) {
    const std::size_t capacity = std::max<std::size_t>(2 * claimed_.size(), 1);
    cache::Reservation larger;
    if (!cache_.reserve(larger, capacity * sizeof(layout::Rows))) return false;
    claimed_.reserve(capacity);
    reservation_ = std::move(larger);
  }
  claimed_.push_back(rows);
  return true;
}

// An empty string has memory for its terminator, whereas an empty sequence is the same as a null one.
bool VlenBuffer::allocate(std::uint64_t element, std::uint32_t length) {
  const std::size_t size = (length * base_.target_size()) + (is_string() ? 1 : 0);
  if (size == 0) return true;
  void* memory = uses_programs_allocator() ? allocator_.allocate(size, allocator_.allocate_info) : std::malloc(size);
  if (memory == nullptr && uses_programs_allocator())
    throw Error("the program's allocator of variable-length data gave no memory");
  set(element, memory, length);
  return memory != nullptr;
}

void VlenBuffer::fill(std::uint64_t element, const std::byte* stored, std::uint32_t length) const {
  std::byte* memory = memory_of(element);
  if (is_string()) memory[length] = std::byte{0};
  if (length == 0) return;
  if (base_.is_identity()) {
    std::memcpy(memory, stored, stored_size(length));
  } else {
    base_.apply(stored, base_.source_size(), memory, base_.target_size(), length);
  }
}

// A program that gives an allocator but no way to free owns that memory in some other way, as in an arena.
void VlenBuffer::release(std::uint64_t element) const {
  void* memory = memory_of(element);
  if (memory == nullptr) return;
  set(element, nullptr, 0);
  if (!uses_programs_allocator()) {
    std::free(memory);
  } else if (allocator_.free != nullptr) {
    allocator_.free(memory, allocator_.free_info);
  }
}

// The buffer may have any alignment.
std::byte* VlenBuffer::memory_of(std::uint64_t element) const {
  std::byte* memory = nullptr;
  const std::size_t offset = is_string() ? element * sizeof(char*) : (element * sizeof(hvl_t)) + offsetof(hvl_t, p);
  std::memcpy(static_cast<void*>(&memory), buffer_ + offset, sizeof memory);
  return memory;
}

void VlenBuffer::set(std::uint64_t element, void* memory, std::size_t length) const {
  if (is_string()) {
    std::memcpy(buffer_ + (element * sizeof memory), static_cast<const void*>(&memory), sizeof memory);
  } else {
    const hvl_t sequence{.len = length, .p = memory};
    std::memcpy(buffer_ + (element * sizeof sequence), &sequence, sizeof sequence);
  }
}

}  // namespace h5jet::dataset
