// The heap references of a part of a read, grouped by the collection that they point into.
#pragma once

#include <span>
#include <vector>

#include "cache/cache.h"
#include "codec/global_heap.h"

namespace h5jet::dataset {

class ReferenceBatch {
 public:
  // The most memory that `group` needs for each reference.
  static constexpr std::size_t kBytesPerRun = 32;

  // Consecutive references into one collection.
  struct Run {
    std::uint64_t address;
    std::uint32_t first;
    std::uint32_t last;  // one past it
  };

  // Keeps a reference to the stored bytes, which are those of fewer than 2^32 references.
  ReferenceBatch(const codec::HeapFormat& format, ConstBytes stored)
      : format_(format), stored_(stored), size_(stored.size() / format.reference_size()) {}

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] codec::HeapReference operator[](std::size_t index) const {
    return format_.reference(stored_.data() + (index * format_.reference_size()));
  }

  // False if the budget has no room. Null references are in no group.
  bool group(cache::Cache& cache);

  // Of the collections, in ascending order.
  [[nodiscard]] std::span<const std::uint64_t> addresses() const { return addresses_; }
  // The runs of the collection in this place among the addresses.
  [[nodiscard]] std::span<const Run> runs_of(std::size_t place) const {
    return std::span(runs_).subspan(first_runs_[place], first_runs_[place + 1] - first_runs_[place]);
  }

 private:
  template <typename Visit>
  void for_each_run(const Visit& visit) const;

  codec::HeapFormat format_;
  ConstBytes stored_;
  std::size_t size_;
  cache::Reservation reservation_;
  std::vector<Run> runs_;  // by address
  std::vector<std::uint64_t> addresses_;
  std::vector<std::uint32_t> first_runs_;  // of each address, and then the end
};

}  // namespace h5jet::dataset
