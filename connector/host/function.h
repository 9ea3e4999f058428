// Pointers into HDF5 that check the rules for threads at each use. Under NDEBUG they cost what a plain pointer does.
#pragma once

#include <hdf5.h>

#include <cstddef>
#include <cstdint>

#include "base/thread_rules.h"

namespace h5jet::host {

// Called like the function itself, through its conversion to a function pointer.
template <typename Signature>
class Function {
 public:
  Function() = default;
  explicit Function(Signature* pointer) noexcept : pointer_(pointer) {}

  operator Signature*() const noexcept {  // NOLINT(google-explicit-constructor)
    ThreadRules::assert_may_call_hdf5();
    return pointer_;
  }

  bool operator==(std::nullptr_t) const noexcept { return pointer_ == nullptr; }
  [[nodiscard]] std::uintptr_t address() const noexcept { return reinterpret_cast<std::uintptr_t>(pointer_); }

 private:
  Signature* pointer_ = nullptr;
};

// A copy of the native connector's class, with HDF5's own callbacks.
class NativeClass {
 public:
  explicit NativeClass(const H5VL_class_t& callbacks) noexcept : callbacks_(callbacks) {}

  const H5VL_class_t* operator->() const noexcept {
    ThreadRules::assert_may_call_hdf5();
    return &callbacks_;
  }
  operator const H5VL_class_t&() const noexcept { return *operator->(); }  // NOLINT(google-explicit-constructor)

 private:
  H5VL_class_t callbacks_;
};

}  // namespace h5jet::host
