// Follows reads that move through a virtual dataset by a constant stride, and prefetches from the sources that they are
// about to enter. Within a source, that source's own prefetcher takes over.
#pragma once

#include <vector>

#include "connector/dataset/virtual/source_set.h"

namespace h5jet::dataset {

class SourcePrefetcher {
 public:
  SourcePrefetcher(Context& context, const describe::VirtualDataset& description, SourceSet& sources)
      : context_(context), description_(description), sources_(sources) {}

  // Call after each served read of a box.
  void observe(const layout::Box& box) noexcept;

 private:
  struct Track {
    std::uint64_t start = 0;
    std::int64_t delta = 0;
  };

  // Moves `box` by one stride, and trims it to the extent. False if nothing is left.
  bool step(layout::Box& box) const;
  void prefetch(const layout::Box& box, const layout::Box& present);

  Context& context_;
  const describe::VirtualDataset& description_;
  SourceSet& sources_;
  std::vector<Track> tracks_;
  std::uint64_t streak_ = 0;  // equal strides in a row

  std::vector<std::size_t> ahead_;  // kept only for its memory
};

}  // namespace h5jet::dataset
