#include "base/stats.h"

#include <pthread.h>

#include <array>
#include <atomic>
#include <exception>
#include <vector>

#include "base/json.h"
#include "base/messages.h"
#include "base/report.h"
#include "base/settings.h"
#include "base/share.h"
#include "base/space_stats.h"

namespace h5jet {
namespace {

#define H5JET_NAME(name, ...) std::string_view(#name),
#define H5JET_EXPLANATION(name, explanation) std::string_view(explanation),
constexpr std::array kCounterNames{H5JET_COUNTERS(H5JET_NAME)};
constexpr std::array kReasonNames{H5JET_REASONS(H5JET_NAME)};
constexpr std::array kExplanations{H5JET_REASONS(H5JET_EXPLANATION)};
#undef H5JET_NAME
#undef H5JET_EXPLANATION

// A cache line each, so that the workers' counts do not slow the caller's.
struct alignas(64) Tally {
  std::atomic<std::uint64_t> value{0};
};

constinit std::array<Tally, kCounterNames.size()> counters;
constinit std::array<Tally, kReasonNames.size()> reasons;
constinit bool forked = false;

std::atomic<std::uint64_t>& tally(Counter counter) { return counters[static_cast<std::size_t>(counter)].value; }

void reset_counts_in_child() {
  for (Tally& counter : counters) counter.value = 0;
  for (Tally& reason : reasons) reason.value = 0;
  reset_space_stats();
  forked = true;
}

[[gnu::constructor]] void reset_counts_at_fork() { pthread_atfork(nullptr, nullptr, reset_counts_in_child); }

}  // namespace

void count(Counter counter, std::uint64_t amount) noexcept {
  tally(counter).fetch_add(amount, std::memory_order_relaxed);
}

void count(Reason reason) noexcept {
  reasons[static_cast<std::size_t>(reason)].value.fetch_add(1, std::memory_order_relaxed);
}

void take_back(Counter counter, std::uint64_t amount) noexcept {
  tally(counter).fetch_sub(amount, std::memory_order_relaxed);
}

void raise_to(Counter counter, std::uint64_t value) noexcept {
  std::uint64_t seen = value_of(counter);
  while (seen < value && !tally(counter).compare_exchange_weak(seen, value, std::memory_order_relaxed)) {
  }
}

std::uint64_t value_of(Counter counter) noexcept { return tally(counter).load(std::memory_order_relaxed); }

std::string_view name_of(Reason reason) noexcept { return kReasonNames[static_cast<std::size_t>(reason)]; }

std::string_view explain(Reason reason) noexcept { return kExplanations[static_cast<std::size_t>(reason)]; }

std::string stats_json() {
  std::vector<Json::Member> report;
  report.reserve(counters.size());
  for (std::size_t i = 0; i < counters.size(); ++i) report.emplace_back(kCounterNames[i], counters[i].value.load());
  report.emplace_back("budget_bytes", current_share().budget);
  report.emplace_back("threads", current_share().threads);
  report.emplace_back("io_depth", current_share().io_depth);
  if (settings().reclaim) report.emplace_back("reclaim", space_stats_json());
  std::vector<Json::Member> native_reasons;
  for (std::size_t i = 0; i < reasons.size(); ++i) {
    if (const std::uint64_t times = reasons[i].value; times != 0) native_reasons.emplace_back(kReasonNames[i], times);
  }
  report.emplace_back("native_reasons", Json::object(native_reasons));
  return Json::object(report).text();
}

void report_stats() noexcept {
  try {
    if (!settings().stats.empty()) write_report(stats_json() + '\n', settings().stats, forked);
  } catch (const std::exception& error) {
    warn(error.what());
  }
}

}  // namespace h5jet
