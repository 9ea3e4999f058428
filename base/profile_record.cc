#include "base/profile_record.h"

#include <algorithm>
#include <cstring>
#include <ctime>
#include <functional>
#include <utility>

namespace h5jet::profile {

// The kernel gives a process's start on this clock.
std::uint64_t now() noexcept {
  timespec time{};
  clock_gettime(CLOCK_BOOTTIME, &time);
  return time.tv_sec * std::uint64_t{1'000'000'000} + time.tv_nsec;
}

void Timeline::extend_to(std::uint64_t instant) noexcept {
  for (; instant / interval() >= kIntervals; ++doublings_) {
    for (std::size_t i = 1; i < kIntervals; ++i) {
      for (std::size_t phase = 0; phase < kPhases; ++phase) times_[i / 2][phase] += std::exchange(times_[i][phase], 0);
    }
  }
}

void Timeline::add(Phase phase, std::uint64_t from, std::uint64_t to, std::uint64_t time) noexcept {
  extend_to(to);
  for (std::size_t i = from / interval(); i < to / interval(); ++i) {
    const std::uint64_t end = (i + 1) * interval();
    const double fraction = static_cast<double>(end - from) / static_cast<double>(to - from);
    const auto part = std::min(time, static_cast<std::uint64_t>(static_cast<double>(time) * fraction));
    times_[i][phase] += part;
    time -= part;
    from = end;
  }
  times_[to / interval()][phase] += time;
}

std::uint64_t Timeline::total(Phase phase) const noexcept {
  std::uint64_t sum = 0;
  for (const auto& times : times_) sum += times[phase];
  return sum;
}

void ChunkMap::extend_to(Point chunk) noexcept {
  for (std::size_t axis = 0; axis < 2; ++axis) {
    const auto cell = [&](std::size_t along, std::size_t across) -> std::uint32_t& {
      return axis == 0 ? cells_[along][across] : cells_[across][along];
    };
    for (; chunk[axis] >> doublings_[axis] >= kSide; ++doublings_[axis]) {
      for (std::size_t i = 1; i < kSide; ++i) {
        for (std::size_t j = 0; j < kSide; ++j) cell(i / 2, j) += std::exchange(cell(i, j), 0);
      }
    }
  }
}

void ChunkMap::add(Point first_chunk, Point last_chunk, std::uint32_t reads) noexcept {
  extend_to(last_chunk);
  for (std::size_t i = first_chunk[0] >> doublings_[0]; i <= last_chunk[0] >> doublings_[0]; ++i) {
    for (std::size_t j = first_chunk[1] >> doublings_[1]; j <= last_chunk[1] >> doublings_[1]; ++j) {
      cells_[i][j] += std::min(reads, UINT32_MAX - cells_[i][j]);
    }
  }
}

void ChunkMap::add(const ChunkMap& other) noexcept {
  const Point step{other.chunks_per_cell(0), other.chunks_per_cell(1)};
  extend_to({kSide * step[0] - 1, kSide * step[1] - 1});
  for (std::size_t i = 0; i < kSide; ++i) {
    for (std::size_t j = 0; j < kSide; ++j) {
      const Point chunk{i * step[0], j * step[1]};
      if (other.at(i, j) > 0) add(chunk, chunk, other.at(i, j));
    }
  }
}

std::uint64_t Shape::elements() const noexcept {
  std::uint64_t product = rank == 0 ? 0 : 1;
  for (std::size_t axis = 0; axis < rank; ++axis) product *= sizes[axis];
  return product;
}

void ShapeVote::add(const Shape& shape, std::uint64_t votes) noexcept {
  if (shape == leader_) {
    lead_ += votes;
  } else if (votes <= lead_) {
    lead_ -= votes;
  } else {
    leader_ = shape;
    lead_ = votes - lead_;
  }
}

Name::Name(std::string_view text) noexcept
    : hash_(std::hash<std::string_view>()(text)), shortened_(text.size() > letters_.size()) {
  std::ranges::copy(text.substr(shortened_ ? text.size() - letters_.size() : 0), letters_.begin());
  if (shortened_) std::fill_n(letters_.begin(), 3, '.');
}

std::string_view Name::text() const noexcept { return {letters_.data(), strnlen(letters_.data(), letters_.size())}; }

Counts& Counts::operator+=(const Counts& other) noexcept {
  for (const auto member : {&Counts::reads, &Counts::writes, &Counts::one_element_calls, &Counts::bytes_read,
                            &Counts::bytes_written, &Counts::time, &Counts::storage_wait, &Counts::hits,
                            &Counts::misses, &Counts::revalidations, &Counts::bytes_decoded, &Counts::bytes_used}) {
    this->*member += other.*member;
  }
  for (std::size_t i = 0; i < native_calls.size(); ++i) native_calls[i] += other.native_calls[i];
  return *this;
}

}  // namespace h5jet::profile
