// Reuse of the working state of compression libraries.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <memory>
#include <new>

namespace h5jet::codec {

// Spreads threads over a pool's slots, so that each usually gets back the context that is warm in its cache.
inline std::size_t home_slot() noexcept {
  static constinit std::atomic<std::size_t> threads{0};
  static constinit thread_local std::size_t home = 0;
  if (home == 0) home = threads.fetch_add(1, std::memory_order_relaxed) + 1;
  return home;
}

// Borrows a Context from a pool for one scope; false if memory ran out. The pool grows only to the peak number of
// concurrent borrowers. It has no lock that a fork could leave held, and nothing to destroy at exit.
template <class Context>
class Borrowed {
 public:
  Borrowed() noexcept : home_(home_slot()) {
    for (std::size_t i = 0; i < kSlots && !context_; ++i) {
      if (slot(i).load(std::memory_order_relaxed) != nullptr) context_.reset(slot(i).exchange(nullptr));
    }
    if (!context_) context_.reset(new (std::nothrow) Context);
  }

  ~Borrowed() {
    Context* returned = context_.release();
    for (std::size_t i = 0; i < kSlots; ++i) {
      Context* empty = nullptr;
      if (slot(i).compare_exchange_strong(empty, returned)) return;
    }
    context_.reset(returned);
  }

  Borrowed(const Borrowed&) = delete;
  Borrowed& operator=(const Borrowed&) = delete;

  explicit operator bool() const noexcept { return context_ != nullptr; }
  Context* operator->() const noexcept { return context_.get(); }
  Context& operator*() const noexcept { return *context_; }

 private:
  static constexpr std::size_t kSlots = 256;
  struct alignas(64) Slot {
    std::atomic<Context*> idle;
  };
  static constinit inline std::array<Slot, kSlots> slots_{};

  [[nodiscard]] std::atomic<Context*>& slot(std::size_t distance) const noexcept {
    return slots_[(home_ + distance) % kSlots].idle;
  }

  std::size_t home_;
  std::unique_ptr<Context> context_;
};

// Owns an object of a C library.
template <auto release>
struct Releaser {
  void operator()(auto* object) const noexcept { release(object); }
};
template <class T, auto release>
using Owned = std::unique_ptr<T, Releaser<release>>;

// Creates the object on first use. False if memory ran out.
bool ensure(auto& owned, auto create, auto... arguments) noexcept {
  if (!owned) owned.reset(create(arguments...));
  return owned != nullptr;
}

}  // namespace h5jet::codec
