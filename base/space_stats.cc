#include "base/space_stats.h"

#include <array>
#include <memory>

namespace h5jet {
namespace {

#define H5JET_NAME(name) std::string_view(#name),
constexpr std::array kNames{H5JET_SPACE_COUNTERS(H5JET_NAME)};
#undef H5JET_NAME

// A list that only grows, at its end.
struct NamedTally {
  std::string name;
  ClassTally tally;
  std::atomic<NamedTally*> next{nullptr};
};

constinit std::array<std::atomic<std::uint64_t>, kNames.size()> space_counters{};
constinit std::atomic<NamedTally*> classes{nullptr};

std::string to_json(const ClassTally& tally) {
  return "{\"reused_bytes\": " + std::to_string(tally.reused_bytes) +
         ", \"trimmed_bytes\": " + std::to_string(tally.trimmed_bytes) +
         ", \"punched_bytes\": " + std::to_string(tally.punched_bytes) +
         ", \"faults\": " + std::to_string(tally.faults) + '}';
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

std::string space_stats_json() {
  std::string json = "{";
  for (std::size_t i = 0; i < space_counters.size(); ++i) {
    json += '"' + std::string(kNames[i]) + "\": " + std::to_string(space_counters[i]) + ", ";
  }
  json += "\"classes\": {";
  for (const NamedTally* entry = classes; entry != nullptr; entry = entry->next) {
    json += (json.ends_with('{') ? "\"" : ", \"") + entry->name + "\": " + to_json(entry->tally);
  }
  return json + "}}";
}

void reset_space_stats() noexcept {
  for (auto& counter : space_counters) counter = 0;
  for (NamedTally* entry = classes; entry != nullptr; entry = entry->next) {
    ClassTally& tally = entry->tally;
    tally.reused_bytes = tally.trimmed_bytes = tally.punched_bytes = tally.faults = 0;
  }
}

}  // namespace h5jet
