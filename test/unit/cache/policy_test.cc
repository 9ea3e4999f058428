// What every policy must do.
#include "cache/policy.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <random>
#include <set>
#include <vector>

#include "bench/hit_rates/lru_policy.h"
#include "test/unit/cache/policy_harness.h"

namespace h5jet::cache {
namespace {

constexpr std::size_t kEntryBytes = PolicyHarness::kChunk;

struct PolicyKind {
  const char* name;
  std::unique_ptr<Policy> (*make)(std::size_t capacity);
};

void PrintTo(const PolicyKind& kind, std::ostream* out) { *out << kind.name; }

class EveryPolicy : public testing::TestWithParam<PolicyKind> {
 protected:
  static PolicyHarness cache_of(std::size_t chunks) {
    return {GetParam().make(chunks * kEntryBytes), chunks * kEntryBytes};
  }

  // Uses, drops and evicts chunks of all kinds, some of them pinned, and returns the victims.
  static std::vector<std::uint64_t> churn(std::uint64_t seed) {
    PolicyHarness cache = cache_of(8);
    std::mt19937_64 random(seed);
    std::vector<std::uint64_t> victims;
    for (int step = 0; step < 20'000; ++step) {
      const std::uint64_t id = random() % (1 + random() % 200);
      const std::size_t bytes = std::size_t{16} << (id % 21);
      if (const std::uint64_t action = random() % 8; action == 0 && cache.holds(id)) {
        cache.drop(id);
      } else if (action == 1) {
        const auto can_go = [pinned = random() % 64](const Resident& chunk) {
          return (pinned >> (chunk.identity % 6) & 1) == 0;
        };
        const Resident* victim = cache.policy->victim(can_go);
        EXPECT_EQ(victim != nullptr, std::ranges::any_of(cache.residents, [&](auto& e) { return can_go(e.second); }));
        if (victim == nullptr) continue;
        EXPECT_TRUE(can_go(*victim));
        victims.push_back(victim->identity);
        cache.drop(victims.back());
      } else {
        const float w0 = std::array{0.F, 0.25F, 0.75F, 1.F}[random() % 4];
        cache.model = {.bytes = bytes, .pass_bytes = bytes, .w0 = w0, .dirty = random() % 4 == 0};
        cache.touch(id, std::array<std::size_t, 5>{0, 1, bytes / 3, bytes, 2 * bytes}[random() % 5]);
      }
    }
    while (const auto id = cache.evict()) victims.push_back(*id);
    EXPECT_TRUE(cache.residents.empty());
    return victims;
  }
};

TEST_P(EveryPolicy, HasNoVictimWhenEmpty) { EXPECT_EQ(cache_of(4).evict(), std::nullopt); }

TEST_P(EveryPolicy, GivesUpEachResidentOnceAndNoDroppedOne) {
  PolicyHarness cache = cache_of(4);
  cache.touch(0, 0);
  cache.touch(1, 8);
  cache.touch(2, kEntryBytes / 2);
  cache.touch(3);
  cache.drop(1);
  std::multiset<std::uint64_t> victims;
  while (const auto id = cache.evict()) victims.insert(*id);
  EXPECT_EQ(victims, (std::multiset<std::uint64_t>{0, 2, 3}));
}

TEST_P(EveryPolicy, KeepsAVictimUntilItIsRemoved) {
  PolicyHarness cache = cache_of(4);
  cache.scan(0, 4);
  const auto any = [](const Resident&) { return true; };
  const Resident* first = cache.policy->victim(any);
  ASSERT_NE(first, nullptr);
  EXPECT_EQ(cache.policy->victim(any), first);
}

TEST_P(EveryPolicy, KeepsAChunkThatIsUsedAllTheTime) {
  for (const std::size_t used_bytes : {std::size_t{8}, kEntryBytes / 16, kEntryBytes}) {
    PolicyHarness cache = cache_of(10);
    std::size_t misses = 0;
    for (std::uint64_t other = 1; other < 1000; ++other) {
      cache.touch(other);
      misses += cache.touch(0, used_bytes) ? 0 : 1;
    }
    EXPECT_EQ(misses, 1U) << used_bytes;
  }
}

TEST_P(EveryPolicy, KeepsChunksThatWereReadAheadUntilTheirUse) {
  for (const float w0 : {0.F, 0.75F, 1.F}) {
    PolicyHarness cache = cache_of(20);
    cache.model.w0 = w0;
    cache.scan(0, 4, 0);
    for (std::uint64_t id = 0; id < 200; ++id) {
      cache.touch(id + 4, 0);
      ASSERT_TRUE(cache.touch(id)) << id << " at w0 = " << w0;
    }
  }
}

TEST_P(EveryPolicy, GivesUpChunksThatWereReadAheadInVain) {
  PolicyHarness cache = cache_of(20);
  cache.scan(0, 4, 0);
  cache.scan(100, 40);
  for (std::uint64_t id = 0; id < 4; ++id) EXPECT_FALSE(cache.holds(id));
}

TEST_P(EveryPolicy, FindsAVictimWheneverOneCanGoAndAlwaysTheSame) {
  for (std::uint64_t seed = 0; seed < 5; ++seed) EXPECT_EQ(churn(seed), churn(seed));
}

TEST_P(EveryPolicy, ExaminesFewChunksForEachEviction) {
  constexpr std::size_t kResidents = 100'000;
  PolicyHarness cache = cache_of(kResidents);
  cache.scan(0, kResidents * 7 / 10, kEntryBytes / 2);  // a walk for a finished chunk would pass all of these
  cache.scan(kResidents, kResidents * 13 / 10);
  EXPECT_LE(cache.examined, 8 * kResidents);
}

INSTANTIATE_TEST_SUITE_P(Policies, EveryPolicy,
                         testing::Values(PolicyKind{"Lirs", make_lirs_policy},
                                         PolicyKind{"Lru",
                                                    [](std::size_t) -> std::unique_ptr<Policy> {
                                                      return std::make_unique<LruPolicy>();
                                                    }}),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace h5jet::cache
