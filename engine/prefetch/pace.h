// Whether a stride through warm storage leaves the workers any time in which to prefetch.
//
// A read of many whole chunks keeps every thread busy by itself, and decodes straight into the program's buffer. A
// prefetched chunk goes through the cache instead, which adds a copy, and with a fast codec that takes about as long as
// the decoding. So it pays only if the program pauses between two such reads for longer than the copy takes.
#pragma once

#include <chrono>
#include <cstddef>
#include <utility>

namespace h5jet::engine {

class Pace {
 public:
  using Time = std::chrono::steady_clock::time_point;

  // Call for each read that has kept every thread busy, with `bytes` of whole chunks.
  bool leaves_time(std::size_t bytes, Time start, Time end) {
    constexpr std::size_t kCopiedPerNanosecond = 4;
    return start - std::exchange(last_end_, end) > std::chrono::nanoseconds(bytes / kCopiedPerNanosecond);
  }

 private:
  Time last_end_ = Time::max();  // no pause is known before the first read
};

}  // namespace h5jet::engine
