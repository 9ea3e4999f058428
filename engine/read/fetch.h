// The fetch stage: reads the stored bytes of some chunks from a ByteSource, with neighbours in one request.
#pragma once

#include <vector>

#include "cache/buffer.h"
#include "engine/storage/byte_source.h"

namespace h5jet::engine {

class Fetch {
 public:
  Fetch(cache::BufferPool& buffers, ByteSource& source) : buffers_(buffers), source_(source) {}

  [[nodiscard]] bool empty() const { return bytes_ == 0; }
  [[nodiscard]] bool is_slow() const { return !empty() && source_.io_depth() > 1; }

  // What to reserve for `run`, with `more` bytes added.
  [[nodiscard]] std::size_t footprint(std::size_t more) const;

  // Gives the position of the range among the fetched bytes.
  std::size_t add(ByteRange range);

  // Any thread may run it, once.
  void run() noexcept;
  [[nodiscard]] bool succeeded() const { return succeeded_; }
  [[nodiscard]] ConstBytes bytes(std::size_t position, std::size_t size) const {
    return buffer_.bytes().subspan(position, size);
  }
  void release() noexcept { buffer_ = {}; }

 private:
  cache::BufferPool& buffers_;
  ByteSource& source_;
  std::vector<ByteRange> ranges_;
  std::size_t chunks_ = 0;
  std::size_t bytes_ = 0;
  cache::Buffer buffer_;
  bool succeeded_ = false;
};

}  // namespace h5jet::engine
