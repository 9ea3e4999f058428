#include "record/conversion.h"

#include <cstring>

namespace h5jet::record {

Conversion Conversion::identity(std::size_t size) {
  Conversion conversion;
  conversion.source_size_ = conversion.target_size_ = size;
  conversion.identity_ = conversion.reads_whole_source_ = conversion.writes_whole_target_ = true;
  return conversion;
}

void Conversion::apply(const std::byte* source, std::size_t source_stride, std::byte* target, std::size_t target_stride,
                       std::size_t count) const noexcept {
  if (source_stride == source_size_ && target_stride == source_size_) {
    std::memcpy(target, source, count * source_size_);
    return;
  }
  for (std::size_t i = 0; i < count; ++i) {
    std::memcpy(target + i * target_stride, source + i * source_stride, source_size_);
  }
}

}  // namespace h5jet::record
