// Counts and fails allocations. The linker sends this program's calls of malloc here, under any sanitizer too.
#include <cstdlib>
#include <new>

#include "test/unit/engine/support.h"

namespace h5jet::engine::fake {

Allocations& allocations() {
  thread_local Allocations mine;
  return mine;
}

Allocations::Scope::Scope(bool watch) : before_(std::exchange(allocations().watching, watch)) {}
Allocations::Scope::~Scope() { allocations().watching = before_; }

}  // namespace h5jet::engine::fake

extern "C" void* __real_malloc(std::size_t size);

extern "C" void* __wrap_malloc(std::size_t size) {
  auto& mine = h5jet::engine::fake::allocations();
  return mine.watching && ++mine.count == mine.fail_at ? nullptr : __real_malloc(size);
}

void* operator new(std::size_t size, const std::nothrow_t& /*unused*/) noexcept { return __wrap_malloc(size); }

void* operator new(std::size_t size) {
  if (void* memory = __wrap_malloc(size)) return memory;
  throw std::bad_alloc();
}

[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
