#include "engine/read/prefault.h"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

namespace h5jet::engine {
namespace {

// A read that fails afterwards, or fills only some members of each record, must leave the rest as it was.
TEST(Prefault, ChangesNoByte) {
  constexpr std::size_t kSize = 9 * kMiB;
  const auto page = static_cast<std::size_t>(getpagesize());
  void* memory = mmap(nullptr, kSize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(memory, MAP_FAILED);
  madvise(memory, kSize, MADV_NOHUGEPAGE);
  const Bytes buffer(static_cast<std::byte*>(memory), kSize);
  std::vector<std::byte> expected(kSize);
  std::ranges::fill(buffer.first(3 * kMiB), std::byte{0x5a});
  std::fill_n(expected.begin(), 3 * kMiB, std::byte{0x5a});

  Workers workers(2);
  prefault(workers, buffer.subspan(1, kSize - 2));

  std::vector<unsigned char> mapped(kSize / page);
  ASSERT_EQ(mincore(memory, kSize, mapped.data()), 0);
  EXPECT_GT(std::ranges::count(mapped, 1), 3 * kMiB / page);
  EXPECT_EQ(mapped.back(), 0) << "the last page is not wholly the buffer's";
  EXPECT_TRUE(std::ranges::equal(buffer, expected));
  munmap(memory, kSize);
}

}  // namespace
}  // namespace h5jet::engine
