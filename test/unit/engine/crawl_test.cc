#include "engine/prefetch/crawl.h"

#include <gtest/gtest.h>

#include <cstring>
#include <thread>

namespace h5jet::engine {
namespace {

// A header with no end: every block of it names two continuations that no other block names.
class EndlessHeader final : public ByteSource {
 public:
  bool read(std::uint64_t offset, Bytes buffer) noexcept override {
    constexpr std::uint64_t kContinuation = 0x10 | (16 << 16);  // a message's type and size
    constexpr std::uint64_t kSize = 48;
    const std::array<std::uint64_t, 8> words{1,     kSize,         kContinuation,    (2 * offset) + 1,
                                             kSize, kContinuation, (2 * offset) + 2, kSize};
    const ConstBytes block = std::as_bytes(std::span(words)).subspan(offset == 0 ? 0 : 16);
    std::memcpy(buffer.data(), block.data(), std::min(block.size(), buffer.size()));
    ++reads_;
    return true;
  }
  [[nodiscard]] Kind kind() const noexcept override { return Kind::kSlow; }
  [[nodiscard]] int reads() const { return reads_; }

 private:
  std::atomic<int> reads_{0};
};

class CrawlTest : public testing::Test {
 protected:
  std::shared_ptr<Crawl> make(std::uint64_t pages) {
    return Crawl::make(runtime, source, {}, {.allowance = pages * Crawl::kPageSize});
  }
  // Its jobs are its other owners.
  static void wait_until_idle(const std::shared_ptr<Crawl>& crawl) {
    while (crawl.use_count() > 1) std::this_thread::yield();
  }

  Runtime runtime{{.budget = 64 * kMiB, .threads = 1, .io_depth = 8}};
  const std::shared_ptr<EndlessHeader> source = std::make_shared<EndlessHeader>();
  const metadata::GoalPtr goal = std::make_shared<const metadata::Goal>(metadata::goal::Header{});
};

TEST_F(CrawlTest, PausesAtItsAllowanceAndGivesItsMemoryBack) {
  const std::size_t before = runtime.cache().reserved_bytes();
  std::shared_ptr<Crawl> crawl = make(100);
  crawl->walk(0, goal);
  wait_until_idle(crawl);
  EXPECT_EQ(source->reads(), 100);
  crawl->allow(5000 * Crawl::kPageSize);
  wait_until_idle(crawl);
  EXPECT_EQ(source->reads(), 5100);
  crawl->stop();
  crawl->allow(kMiB);
  EXPECT_EQ(source->reads(), 5100);
  EXPECT_GT(runtime.cache().reserved_bytes(), before);
  crawl.reset();
  EXPECT_EQ(runtime.cache().reserved_bytes(), before);
}

TEST_F(CrawlTest, AWalkEndsAtItsOwnLimit) {
  const std::shared_ptr<Crawl> crawl = make(100);
  const Crawl::WalkPtr walk = crawl->walk(0, goal, 10 * Crawl::kPageSize);
  wait_until_idle(crawl);
  EXPECT_EQ(source->reads(), 10);
  EXPECT_EQ(walk->charged_bytes(), 10 * Crawl::kPageSize);
}

TEST_F(CrawlTest, AllCrawlsTogetherStayInsideAQuota) {
  std::vector<std::shared_ptr<Crawl>> crawls;
  while (std::shared_ptr<Crawl> crawl = make(1)) crawls.push_back(std::move(crawl));
  EXPECT_GT(crawls.size(), 1);
  EXPECT_LE(runtime.cache().random_prefetch_quota().used(), runtime.cache().budget() / 8);
}

}  // namespace
}  // namespace h5jet::engine
