#include "connector/io/engine.h"

#include <atomic>

#include "base/once.h"
#include "base/share.h"

namespace h5jet::io {

cache::Cache& process_cache() {
  static constinit std::atomic<cache::Cache*> instance{nullptr};
  review_share();
  cache::Cache& cache = made_once(
      instance, [] { return std::make_unique<cache::Cache>(current_share().budget, current_share().threads); },
      [](const cache::Cache&) {});
  // Another library's thread may have made it during a review.
  cache.shrink(current_share().budget, current_share().threads);
  return cache;
}

}  // namespace h5jet::io
