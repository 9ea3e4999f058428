// Notices that successive reads move by a constant stride, and names the chunks that they will reach.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "layout/grid.h"

namespace h5jet::engine {

class StrideDetector {
 public:
  enum class Event : std::uint8_t {
    kNone,     // no stride, or the reads are still in the same chunks
    kAdvance,  // a stride has been found, or has led to other chunks
    kBreak,    // the reads have left their stride
  };

  Event observe(const layout::Grid& grid, const layout::Box& box);

  [[nodiscard]] bool has_stride() const { return has_stride_; }

  // The next `limit` chunks along the stride, or fewer at the dataset's edge or when they are slow to find. `box` is
  // the one last observed.
  [[nodiscard]] std::vector<layout::ChunkId> predict(const layout::Grid& grid, const layout::Box& box,
                                                     std::size_t limit) const;

  // After a prediction that was mostly wasted, the next stride must hold twice as long before it counts.
  void note_outcome(bool paid_off);

 private:
  struct Track {
    std::uint64_t start = 0;
    std::uint64_t count = 0;
    std::int64_t delta = 0;
  };

  // How many steps until an edge of `box` enters another chunk.
  [[nodiscard]] std::uint64_t steps_to_next_chunk(const layout::Grid& grid, const layout::Box& box) const;
  // Moves `box`, and trims it to the extent. False if nothing is left.
  bool move(const layout::Grid& grid, std::uint64_t steps, layout::Box& box) const;

  std::vector<Track> tracks_;
  std::uint64_t streak_ = 0;         // equal steps in a row
  std::uint64_t needed_streak_ = 2;  // before a stride counts
  std::uint64_t steps_left_ = 0;
  bool has_stride_ = false;
};

}  // namespace h5jet::engine
