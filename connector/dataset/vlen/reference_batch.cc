#include "connector/dataset/vlen/reference_batch.h"

#include <algorithm>

namespace h5jet::dataset {

template <typename Visit>
void ReferenceBatch::for_each_run(const Visit& visit) const {
  for (std::uint32_t first = 0, last = 0; first < size_; first = last) {
    const std::uint64_t address = (*this)[last++].address;
    while (last < size_ && (*this)[last].address == address) ++last;
    if (address != 0) visit(Run{.address = address, .first = first, .last = last});
  }
}

bool ReferenceBatch::group(cache::Cache& cache) {
  std::size_t count = 0;
  for_each_run([&](const Run& /*run*/) { ++count; });
  if (!cache.reserve(reservation_, count * kBytesPerRun)) return false;
  runs_.reserve(count);
  addresses_.reserve(count);
  first_runs_.reserve(count + 1);

  for_each_run([&](const Run& run) { runs_.push_back(run); });
  if (!std::ranges::is_sorted(runs_, {}, &Run::address)) std::ranges::sort(runs_, {}, &Run::address);
  for (std::uint32_t i = 0; i < count; ++i) {
    if (i > 0 && runs_[i].address == runs_[i - 1].address) continue;
    addresses_.push_back(runs_[i].address);
    first_runs_.push_back(i);
  }
  first_runs_.push_back(count);
  return true;
}

}  // namespace h5jet::dataset
