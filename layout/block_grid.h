// Cuts unfiltered chunks, or a contiguous dataset taken as one chunk, into blocks that can be read and cached alone.
#pragma once

#include <cstddef>

#include "layout/grid.h"

namespace h5jet::layout {

// Each block is a run of consecutive elements of one chunk.
class BlockGrid {
 public:
  // The size aimed at: that of HDF5's sieve buffer, which is what HDF5 itself reads for one element.
  static constexpr std::size_t kBlockBytes = std::size_t{64} << 10U;

  // Keeps a reference to `chunks`, whose extent must not change.
  BlockGrid(const Grid& chunks, std::size_t element_size);

  [[nodiscard]] const Grid& grid() const { return blocks_; }

  struct Place {
    ChunkId chunk = 0;
    Run elements;  // fewer than a whole block's at the end of a chunk
  };
  [[nodiscard]] Place place_of(ChunkId block) const;

 private:
  const Grid& chunks_;
  Grid blocks_;
};

}  // namespace h5jet::layout
