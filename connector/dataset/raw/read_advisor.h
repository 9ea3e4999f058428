// Decides which reads of a dataset without filters h5jet does faster than HDF5.
//
// HDF5 reads a long run of contiguous data straight into the program's buffer, which nothing can beat. For a short run
// it reads a whole sieve buffer, or a whole chunk if that fits in its cache, and it spends microseconds on each chunk.
#pragma once

#include <cstdint>

#include "connector/describe/dataset.h"
#include "connector/describe/selection.h"

namespace h5jet::dataset {

class ReadAdvisor {
 public:
  ReadAdvisor(const host::Api& h5, const describe::Dataset& description) : h5_(h5), description_(description) {}

  void set_stock_cache_bytes(std::size_t bytes) noexcept { stock_cache_bytes_ = bytes; }

  [[nodiscard]] bool favours_serving(const describe::Selections& selections, bool converts) const;
  // For a driver without a descriptor, where the only gain is one request for many chunks.
  [[nodiscard]] bool favours_merging(const describe::Selection& file) const;
  // Whether HDF5 would go through the file in order, at about the speed of a copy.
  [[nodiscard]] bool hdf5_streams(const describe::Selections& selections) const;
  void note_read(const describe::Selection& file, bool served) noexcept;

  // After many small reads of one size that were left to HDF5, only a few of the next are worth the time to judge.
  bool skips(std::uint64_t elements) noexcept;

 private:
  [[nodiscard]] bool chunks_favour_serving(const describe::Selection& file) const;
  [[nodiscard]] bool runs_favour_serving(const describe::Selections& selections) const;
  [[nodiscard]] bool has_moved(const describe::Selection& file) const;
  [[nodiscard]] std::uint64_t position_of(const layout::Box& box, bool of_last) const;

  const host::Api& h5_;
  const describe::Dataset& description_;
  std::size_t stock_cache_bytes_ = 0;

  // Of the last read that was judged.
  std::uint64_t position_ = 0;
  std::uint64_t last_position_ = 0;
  std::uint64_t elements_ = 0;
  std::uint64_t native_streak_ = 0;
};

}  // namespace h5jet::dataset
