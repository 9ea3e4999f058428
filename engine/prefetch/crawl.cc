#include "engine/prefetch/crawl.h"

#include <algorithm>
#include <vector>

#include "base/stats.h"

namespace h5jet::engine {
namespace {

constexpr std::uint64_t kLargestCrawlRead = 64 * kKiB;  // of a larger block, only this much is parsed
constexpr std::size_t kQueuedPerRead = 128;
constexpr std::size_t kBytesPerQueued = 256;
constexpr std::size_t kBytesPerRead = kLargestCrawlRead + (kQueuedPerRead * kBytesPerQueued);

}  // namespace

std::shared_ptr<Crawl> Crawl::make(Runtime& runtime, std::shared_ptr<ByteSource> source, const metadata::Format& format,
                                   Limits limits) {
  cache::Quota& quota = runtime.cache().random_prefetch_quota();
  const std::size_t room = (quota.limit() - std::min(quota.limit(), quota.used())) / 2;  // others need some too
  limits.reads = std::min<std::size_t>({limits.reads, runtime.io_depth() - 1, room / kBytesPerRead});
  const std::size_t bytes = sizeof(Crawl) + (limits.reads * kBytesPerRead);
  std::array<cache::Reservation, 2> memory;
  if (limits.reads == 0 || !memory[1].grow(quota, bytes) || !runtime.cache().reserve(memory[0], bytes)) return nullptr;
  return std::make_shared<Crawl>(Private{}, runtime.io_workers(), std::move(source), format, limits, std::move(memory));
}

Crawl::Crawl(Private /*key*/, Workers& workers, std::shared_ptr<ByteSource> source, const metadata::Format& format,
             const Limits& limits, std::array<cache::Reservation, 2> memory)
    : workers_(workers),
      source_(std::move(source)),
      format_(format),
      most_reads_(limits.reads),
      priority_(limits.priority),
      memory_(std::move(memory)),
      allowance_(limits.allowance) {}

Crawl::WalkPtr Crawl::walk(std::uint64_t header_address, metadata::GoalPtr goal, std::uint64_t most_bytes) {
  metadata::Children root(format_);
  metadata::add_object_header(root, header_address, std::move(goal));
  WalkPtr begun;
  {
    const MutexLock lock(mutex_);
    begun = std::make_shared<Walk>(next_serial_++, most_bytes);
    enqueue(root, begun, 0);
  }
  start_reads();
  return begun;
}

void Crawl::allow(std::uint64_t bytes) noexcept {
  {
    const MutexLock lock(mutex_);
    allowance_ += bytes;
  }
  start_reads();
}

void Crawl::stop() noexcept {
  const MutexLock lock(mutex_);
  stopped_ = true;
  queue_.clear();
}

void Crawl::enqueue(metadata::Children& children, const WalkPtr& walk, int depth) {
  if (stopped_) return;
  for (metadata::Block& block : children.take()) {
    const std::uint64_t hash = cache::mix(cache::mix(cache::mix(walk->serial_) + block.offset) + block.size);
    if (std::exchange(seen_[hash % seen_.size()], hash) == hash) continue;
    queue_.emplace(Rank(walk->serial_, -depth, next_serial_++),
                   Read{.block = std::move(block), .walk = walk, .depth = depth});
    if (queue_.size() > most_reads_ * kQueuedPerRead) queue_.erase(std::prev(queue_.end()));
  }
}

std::optional<Crawl::Read> Crawl::take_next() {
  while (!queue_.empty() && queue_.begin()->second.walk->cancelled_) queue_.erase(queue_.begin());
  if (queue_.empty() || reads_ == most_reads_) return std::nullopt;
  auto& [block, walk, depth] = queue_.begin()->second;
  const std::uint64_t size = std::min(block.size, kLargestCrawlRead);
  const std::uint64_t charge = std::max(size, kPageSize);
  if (charge > allowance_) return std::nullopt;
  allowance_ -= charge;
  if ((walk->charged_bytes_ += charge) >= walk->most_bytes_) walk->cancel();
  ++reads_;
  Read read{.block = {block.offset, size, std::exchange(block.parse, nullptr)}, .walk = walk, .depth = depth};
  block.offset += size;
  block.size -= size;
  if (block.size == 0) queue_.erase(queue_.begin());
  return read;
}

void Crawl::start_reads() noexcept {
  if (generation_ != fork_generation()) return;  // a child has neither its threads nor its budget
  try {
    while (true) {
      std::optional<Read> next;
      {
        const MutexLock lock(mutex_);
        next = take_next();
      }
      if (!next) return;
      workers_.submit(priority_,
                      std::make_shared<Job>([self = shared_from_this(), read = std::move(*next)] { self->run(read); }));
    }
  } catch (const std::exception&) {
    stop();
  }
}

void Crawl::run(const Read& read) noexcept {
  try {
    std::vector<std::byte> bytes(read.block.size);
    // The size of a block with a parser may be a guess that passes the end of the file. What has arrived is parsed.
    if (source_->read(read.block.offset, bytes)) {
      count(Counter::hint_bytes, bytes.size());
    } else if (!read.block.parse) {
      read.walk->cancel();
    }
    const MutexLock lock(mutex_);  // also while parsing, so that one list of children exists at a time
    --reads_;
    metadata::Children children(format_);
    if (read.block.parse) read.block.parse(bytes, children);
    enqueue(children, read.walk, read.depth + 1);
  } catch (const std::bad_alloc&) {
    stop();
  }
  start_reads();
}

}  // namespace h5jet::engine
