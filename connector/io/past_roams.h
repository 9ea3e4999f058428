// What was learned of the random reads of closed datasets, for a program that opens its file anew for each sample.
#pragma once

#include <array>
#include <cstdint>

#include "layout/roam.h"

namespace h5jet::io {

// Datasets go by their lasting names. A later one may take an earlier one's place.
class PastRoams {
 public:
  void keep(std::uint64_t name, std::uint64_t chunk_count, const layout::Roam& roam) noexcept {
    records_[name % kRecords] = {.name = name, .chunk_count = chunk_count, .roam = roam};
  }

  // A new one if the dataset has another number of chunks, since its positions might lie outside it.
  [[nodiscard]] layout::Roam recall(std::uint64_t name, std::uint64_t chunk_count) const noexcept {
    const Record& record = records_[name % kRecords];
    return record.name == name && record.chunk_count == chunk_count ? record.roam : layout::Roam{};
  }

 private:
  static constexpr std::size_t kRecords = 256;

  struct Record {
    std::uint64_t name = 0;
    std::uint64_t chunk_count = 0;
    layout::Roam roam;
  };

  std::array<Record, kRecords> records_;
};

}  // namespace h5jet::io
