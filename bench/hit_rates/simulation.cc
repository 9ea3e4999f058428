#include "bench/hit_rates/simulation.h"

#include <iterator>
#include <set>
#include <unordered_map>
#include <vector>

namespace h5jet::bench {
namespace {

double percent_of(std::size_t hits, const Trace& trace) {
  return 100 * static_cast<double>(hits) / static_cast<double>(trace.accesses.size());
}

}  // namespace

double hit_rate(const Trace& trace, std::size_t budget, cache::Policy& policy, float w0) {
  std::unordered_map<std::size_t, cache::Resident> residents;
  std::size_t hits = 0;
  for (const auto& [chunk, used_bytes] : trace.accesses) {
    if (const auto found = residents.find(chunk); found != residents.end()) {
      policy.use(found->second, used_bytes);
      ++hits;
      continue;
    }
    if (residents.size() == budget) {
      cache::Resident& victim = *policy.victim([](const cache::Resident&) { return true; });
      policy.remove(victim);
      residents.erase(std::size_t{victim.identity});
    }
    residents[chunk] = {.identity = chunk, .bytes = kChunkBytes, .pass_bytes = kChunkBytes, .w0 = w0};
    policy.admit(residents[chunk], used_bytes);
  }
  for (auto& entry : residents) policy.remove(entry.second);
  return percent_of(hits, trace);
}

double optimal_hit_rate(const Trace& trace, std::size_t budget) {
  const std::size_t length = trace.accesses.size();
  std::vector<std::size_t> next_use(length);
  std::unordered_map<std::size_t, std::size_t> upcoming;
  for (std::size_t at = length; at-- > 0;) {
    std::size_t& next = upcoming.try_emplace(trace.accesses[at].chunk, length + at).first->second;
    next_use[at] = next;
    next = at;
  }

  std::set<std::size_t> residents;  // each known by the time of its next use
  std::size_t hits = 0;
  for (std::size_t at = 0; at < length; ++at) {
    hits += residents.erase(at);
    if (residents.size() == budget) residents.erase(std::prev(residents.end()));
    residents.insert(next_use[at]);
  }
  return percent_of(hits, trace);
}

}  // namespace h5jet::bench
