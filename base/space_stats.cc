#include "base/space_stats.h"

#include <array>
#include <memory>
#include <vector>

namespace h5jet {
namespace {

#define H5JET_NAME(name) std::string_view(#name),
constexpr std::array kNames{H5JET_SPACE_COUNTERS(H5JET_NAME)};
#undef H5JET_NAME

// A node of an append-only, lock-free list.
struct NamedTally {
  std::string name;
  ClassTally tally;
  std::atomic<NamedTally*> next{nullptr};
};

constinit std::array<std::atomic<std::uint64_t>, kNames.size()> space_counters{};
constinit std::atomic<NamedTally*> classes{nullptr};

Json to_json(const ClassTally& tally) {
  return Json::object({{"reused_bytes", tally.reused_bytes.load()},
                       {"trimmed_bytes", tally.trimmed_bytes.load()},
                       {"punched_bytes", tally.punched_bytes.load()},
                       {"faults", tally.faults.load()}});
}

}  // namespace

void count(SpaceCounter counter, std::uint64_t amount) noexcept {
  space_counters[static_cast<std::size_t>(counter)].fetch_add(amount, std::memory_order_relaxed);
}

std::uint64_t value_of(SpaceCounter counter) noexcept { return space_counters[static_cast<std::size_t>(counter)]; }

ClassTally& tally_of_class(std::string_view name) {
  for (std::atomic<NamedTally*>* link = &classes;;) {
    NamedTally* entry = *link;
    if (entry == nullptr) {
      auto fresh = std::make_unique<NamedTally>(std::string(name));
      if (link->compare_exchange_strong(entry, fresh.get())) return fresh.release()->tally;
    }
    if (entry->name == name) return entry->tally;
    link = &entry->next;
  }
}

Json space_stats_json() {
  std::vector<Json::Member> report;
  report.reserve(space_counters.size());
  for (std::size_t i = 0; i < space_counters.size(); ++i) report.emplace_back(kNames[i], space_counters[i].load());
  std::vector<Json::Member> by_class;
  for (const NamedTally* entry = classes; entry != nullptr; entry = entry->next) {
    by_class.emplace_back(entry->name, to_json(entry->tally));
  }
  report.emplace_back("classes", Json::object(by_class));
  return Json::object(report);
}

void reset_space_stats() noexcept {
  for (auto& counter : space_counters) counter = 0;
  for (NamedTally* entry = classes; entry != nullptr; entry = entry->next) {
    ClassTally& tally = entry->tally;
    tally.reused_bytes = tally.trimmed_bytes = tally.punched_bytes = tally.faults = 0;
  }
}

}  // namespace h5jet
