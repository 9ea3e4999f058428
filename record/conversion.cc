#include "record/conversion.h"

#include <optional>

#include "record/float_mode.h"

namespace h5jet::record {

Conversion Conversion::identity(std::size_t size) {
  Conversion conversion({.source_size = size, .target_size = size}, nullptr);
  conversion.copy_ = plain_copy(size);
  return conversion;
}

bool Conversion::suits_this_thread() const noexcept { return !traits_.computes_floats || is_default_float_mode(); }

void Conversion::convert(const std::byte* source, std::size_t source_stride, std::byte* target,
                         std::size_t target_stride, std::size_t count) const noexcept {
  if (count == 0) return;
  // A worker inherits its floating-point mode from whichever thread started it.
  std::optional<DefaultFloatMode> mode;
  if (!suits_this_thread()) mode.emplace();
  kernel_->run(ConstRecordArray::unchecked(source, source_size(), count, source_stride),
               RecordArray::unchecked(target, target_size(), count, target_stride));
}

}  // namespace h5jet::record
