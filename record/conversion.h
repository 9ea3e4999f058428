// Converts elements of one fixed-size type to another.
#pragma once

#include <cstddef>
#include <memory>

#include "h5jet/record.h"
#include "record/copy.h"

namespace h5jet::record {

// The work of a conversion that is more than a copy.
class Kernel {
 public:
  Kernel() = default;
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;
  virtual ~Kernel() = default;

  // Both arrays have the same count, which is not zero.
  virtual void run(const ConstRecordArray& source, const RecordArray& target) const noexcept = 0;
};

// Immutable, so any number of threads may share one. The other headers of this folder make and combine them.
class Conversion {
 public:
  struct Traits {
    std::size_t source_size = 0;
    std::size_t target_size = 0;
    bool reads_whole_source = true;
    bool writes_whole_target = true;
    bool keeps_zeros = true;
    bool computes_floats = false;
  };

  Conversion() = default;
  Conversion(const Traits& traits, std::shared_ptr<const Kernel> kernel) noexcept
      : traits_(traits), kernel_(std::move(kernel)) {}

  // Copies elements of `size` bytes unchanged.
  static Conversion identity(std::size_t size);

  [[nodiscard]] bool is_identity() const noexcept { return copy_ != nullptr; }
  [[nodiscard]] std::size_t source_size() const noexcept { return traits_.source_size; }
  [[nodiscard]] std::size_t target_size() const noexcept { return traits_.target_size; }

  // False for a subset of a record's members.
  [[nodiscard]] bool reads_whole_source() const noexcept { return traits_.reads_whole_source; }
  // False if some bytes of a target element keep their earlier value.
  [[nodiscard]] bool writes_whole_target() const noexcept { return traits_.writes_whole_target; }
  // False if an element of zero bytes may become anything else.
  [[nodiscard]] bool keeps_zeros() const noexcept { return traits_.keeps_zeros; }

  // `apply` computes in the default floating-point mode on every thread, whereas HDF5 computes in its caller's. False
  // if this thread's mode could make the two differ. The mode can change, so ask before each read or write.
  [[nodiscard]] bool suits_this_thread() const noexcept;

  // Strides are in bytes; a source stride of 0 repeats one element. Any alignment; the two sides do not overlap.
  void apply(const std::byte* source, std::size_t source_stride, std::byte* target, std::size_t target_stride,
             std::size_t count) const noexcept {
    if (is_identity()) {
      copy_(source, source_stride, target, target_stride, count, source_size());
    } else {
      convert(source, source_stride, target, target_stride, count);
    }
  }

  // For a kernel that contains this conversion: the floating-point mode is already the default.
  void run(const ConstRecordArray& source, const RecordArray& target) const noexcept {
    if (is_identity()) {
      copy_(source.data(), source.stride(), target.data(), target.stride(), source.count(), source_size());
    } else {
      kernel_->run(source, target);
    }
  }

  [[nodiscard]] const Traits& traits() const noexcept { return traits_; }
  [[nodiscard]] const Kernel* kernel() const noexcept { return kernel_.get(); }

 private:
  void convert(const std::byte* source, std::size_t source_stride, std::byte* target, std::size_t target_stride,
               std::size_t count) const noexcept;

  Traits traits_;
  Copy copy_ = nullptr;  // set for an identity, and kernel_ for any other
  std::shared_ptr<const Kernel> kernel_;
};

}  // namespace h5jet::record
