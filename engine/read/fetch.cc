#include "engine/read/fetch.h"

#include "base/stats.h"

namespace h5jet::engine {

std::size_t Fetch::footprint(std::size_t more) const {
  return bytes_ + more == 0 ? 0 : cache::BufferPool::footprint(cache::BufferPool::rounded(bytes_ + more));
}

std::size_t Fetch::add(ByteRange range) {
  if (!ranges_.empty() && ranges_.back().offset + ranges_.back().size == range.offset) {
    ranges_.back().size += range.size;
  } else {
    ranges_.push_back(range);
  }
  ++chunks_;
  return std::exchange(bytes_, bytes_ + range.size);
}

void Fetch::run() noexcept {
  if (!empty()) buffer_ = buffers_.allocate(cache::BufferPool::rounded(bytes_));
  succeeded_ = empty() || (buffer_ && source_.read(ranges_, buffer_.bytes()));
  if (succeeded_ && !empty()) count(Counter::direct_file_reads, chunks_);
}

}  // namespace h5jet::engine
