#include "connector/dataset/chunked/index_prefetcher.h"

#include <algorithm>

#include "connector/dataset/crawling.h"
#include "connector/host/errors.h"
#include "connector/host/native_group.h"

namespace h5jet::dataset {
namespace {

constexpr std::uint64_t kChunksWorthProbing = 64;  // fewer fit into one node
constexpr std::size_t kMostChunksPerCrawl = 1024;
constexpr std::size_t kMostBytesPerCrawl = 64 * kMiB;
constexpr std::uint64_t kPathBytes = 64 * kKiB;  // enough for the header and the nodes above one chunk

void crawl_dataset(const NativeChunks& chunks, metadata::Goal goal, const engine::Crawl::Limits& limits) {
  const std::optional<metadata::Format> format = read_format(*chunks.source());
  const host::ErrorStackGuard error_guard(chunks.context().h5());
  const std::optional<host::Identity> identity = chunks.dataset().object().identity();
  if (!format || !identity) return;
  if (const auto crawl = engine::Crawl::make(chunks.context().runtime(), chunks.source(), *format, limits))
    crawl->walk(host::header_address(identity->token), std::make_shared<const metadata::Goal>(std::move(goal)));
}

}  // namespace

void prefetch_whole_index(const NativeChunks& chunks) {
  const layout::Grid& grid = chunks.description().grid;
  if (grid.chunk_count() <= kChunksWorthProbing || !turns_out_slow(*chunks.source(), chunks.dataset().file())) return;
  const std::uint64_t bytes_per_chunk = 192 + (32 * grid.rank());  // in a B-tree whose nodes are half empty
  crawl_dataset(chunks, metadata::goal::Index{},
                {.allowance = kPathBytes + (grid.chunk_count() * bytes_per_chunk), .priority = engine::Priority::kNow});
}

bool ChunkPrefetcher::was_fetched(layout::ChunkId chunk) const {
  return std::ranges::find(fetched_, chunk) != fetched_.end();
}

bool ChunkPrefetcher::source_is_slow() {
  if (std::exchange(probed_, true) || chunks_.description().grid.chunk_count() <= kChunksWorthProbing)
    return chunks_.source()->is_slow();
  return turns_out_slow(*chunks_.source(), chunks_.dataset().file());
}

void ChunkPrefetcher::before_lookup(layout::ChunkId chunk, const engine::Upcoming& upcoming) {
  if (upcoming.count() > 0 && source_is_slow() && !was_fetched(chunk)) fetch(chunk, upcoming, engine::Priority::kNow);
}

void ChunkPrefetcher::expect(layout::ChunkId chunk, const engine::Upcoming& upcoming) {
  if (source_is_slow()) fetch(chunk, upcoming, engine::Priority::kFetch);
}

void ChunkPrefetcher::fetch(layout::ChunkId first, const engine::Upcoming& upcoming, engine::Priority priority) {
  const layout::Grid& grid = chunks_.description().grid;
  const std::size_t chunk_bytes = chunks_.description().chunk_bytes();
  std::vector<layout::ChunkId> wanted =
      upcoming.list(std::min(kMostBytesPerCrawl / chunk_bytes, kMostChunksPerCrawl - 1));
  wanted.insert(wanted.begin(), first);
  std::erase_if(wanted, [this](layout::ChunkId chunk) { return was_fetched(chunk); });
  if (wanted.empty()) return;
  if (fetched_.size() > kMostChunksPerCrawl) fetched_.erase(fetched_.begin(), fetched_.end() - kMostChunksPerCrawl);
  fetched_.insert(fetched_.end(), wanted.begin(), wanted.end());

  metadata::goal::Chunks goal;
  for (const layout::ChunkId chunk : wanted) {
    metadata::Coordinates& scaled = goal.scaled.emplace_back(grid.rank());
    for (int d = 0; d < grid.rank(); ++d) scaled[d] = grid.axis(d).scaled(chunk);
  }
  const std::uint64_t allowance = wanted.size() * (chunk_bytes + kPathBytes);
  crawl_dataset(chunks_, std::move(goal),
                {.allowance = allowance, .reads = allowance / kPathBytes, .priority = priority});
}

}  // namespace h5jet::dataset
