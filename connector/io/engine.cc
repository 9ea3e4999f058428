#include "connector/io/engine.h"

#include <atomic>

#include "base/share.h"

namespace h5jet::io {

cache::Cache& process_cache() {
  // Not a guarded static, which a fork could leave locked.
  static std::atomic<cache::Cache*> instance{nullptr};
  cache::Cache* cache = instance.load();
  if (cache != nullptr) return *cache;
  review_share();
  auto fresh = std::make_unique<cache::Cache>(current_share().budget, current_share().threads);
  return instance.compare_exchange_strong(cache, fresh.get()) ? *fresh.release() : *cache;
}

}  // namespace h5jet::io
