// Notices that successive reads move by a constant step, and names the chunks that they will reach.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "layout/grid.h"

namespace h5jet::layout {

class Walk {
 public:
  enum class Event : std::uint8_t {
    kNone,     // no walk, or one that stays in the same chunks
    kAdvance,  // a walk began, or reached other chunks
    kBreak,    // a walk ended
  };

  Event observe(const Grid& grid, const Box& box);

  [[nodiscard]] bool is_walking() const { return walking_; }

  // The next `limit` chunks of the walk, or fewer at the dataset's edge or when they are slow to find. `box` is the
  // one last observed.
  [[nodiscard]] std::vector<ChunkId> forecast(const Grid& grid, const Box& box, std::size_t limit) const;

  // A wasteful forecast makes the next walk prove itself for longer.
  void judge(bool paid_off);

 private:
  struct Track {
    std::uint64_t start = 0;
    std::uint64_t count = 0;
    std::int64_t delta = 0;
  };

  // How many steps until an edge of `box` enters another chunk.
  [[nodiscard]] std::uint64_t steps_to_next_chunk(const Grid& grid, const Box& box) const;
  // Moves `box`, and trims it to the extent. False if nothing is left.
  bool move(const Grid& grid, std::uint64_t steps, Box& box) const;

  std::vector<Track> tracks_;
  std::uint64_t streak_ = 0;  // equal steps in a row
  std::uint64_t proof_ = 2;   // the streak that makes a walk
  std::uint64_t steps_left_ = 0;
  bool walking_ = false;
};

}  // namespace h5jet::layout
