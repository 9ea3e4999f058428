#include "engine/storage/descriptor_source.h"

#include <unistd.h>

#include <cerrno>

#include "base/file_watch.h"

namespace h5jet::engine {

bool DescriptorSource::read(std::span<const ByteRange> ranges, Bytes buffer) noexcept {
  for (auto [offset, size] : ranges) {
    while (size > 0) {
      const ssize_t got = pread(descriptor_, buffer.data(), size, static_cast<off_t>(offset));
      if (got < 0 && errno == EINTR) continue;
      if (got <= 0) return false;
      offset += got;
      size -= got;
      buffer = buffer.subspan(got);
    }
  }
  return true;
}

bool DescriptorSource::watch(ByteRange range) noexcept {
  if (!can_watch_) can_watch_ = can_watch_mapped_pages(descriptor_);
  return *can_watch_ && watch_mapped_pages(descriptor_, range.offset, range.size);
}

}  // namespace h5jet::engine
