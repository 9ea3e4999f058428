#include "connector/dataset/planning.h"

#include <algorithm>

#include "connector/describe/index_lists.h"
#include "connector/host/errors.h"
#include "layout/run_plan.h"

namespace h5jet::dataset {
namespace {

constexpr std::size_t kWindowDivisor = 8;
constexpr std::size_t kFewestSegments = 16;
constexpr std::size_t kMostSegments = std::size_t{1} << 18U;

std::optional<Reason> run_windows(Context& context, const layout::Grid& grid, const describe::Selections& selections,
                                  Direction direction, const PlanRunner& run) {
  const auto& [file, memory] = selections;
  const std::size_t affordable = context.cache().budget() / kWindowDivisor / layout::RunPlan::kBytesPerSegment;
  const std::size_t most =
      std::min<std::uint64_t>(file.elements, std::clamp(affordable, kFewestSegments, kMostSegments));
  // HDF5 leaves an element of the buffer that is named twice with the value from the later chunk.
  const bool check_overlap = memory.may_repeat && direction == Direction::kRead;

  const host::ErrorStackGuard error_guard(context.h5());
  describe::RunCursor file_runs(context.h5(), file);
  describe::RunCursor memory_runs(context.h5(), memory);
  cache::Reservation reservation;
  std::size_t capacity = std::min(most, 64 * kFewestSegments);
  if (!context.cache().reserve(reservation, capacity * layout::RunPlan::kBytesPerSegment)) return Reason::budget;
  layout::RunPlan plan(grid, capacity);
  const auto enlarge = [&] {
    const std::size_t more = std::min(capacity, most - capacity);
    if (more == 0 || !context.cache().reserve(reservation, more * layout::RunPlan::kBytesPerSegment)) return false;
    plan.set_capacity(capacity += more);
    return true;
  };

  for (std::uint64_t left = file.elements; left > 0; plan.clear()) {
    while (left > 0) {
      const std::optional<layout::Run> from = file_runs.front();
      const std::optional<layout::Run> to = memory_runs.front();
      if (!from || !to) return Reason::selection;
      const std::uint64_t length = std::min(from->length, to->length);
      const std::uint64_t taken = plan.add({.start = from->start, .length = length}, to->start);
      file_runs.advance(taken);
      memory_runs.advance(taken);
      left -= taken;
      if (taken < length && !enlarge()) break;
    }
    plan.seal();
    if (check_overlap && (left > 0 || plan.memory_overlaps())) return Reason::selection;
    if (const std::optional<Reason> refusal = run(plan, nullptr)) return refusal;
  }
  return std::nullopt;
}

// False if the selections make no ListPlan, or one that the budget has no room for. Otherwise runs it.
bool run_lists(Context& context, const layout::Grid& grid, const describe::Selections& selections,
               const PlanRunner& run, std::optional<Reason>& refusal) {
  cache::Reservation reservation;
  const auto reserve = [&](std::size_t bytes) {
    return reservation.bytes() + bytes <= context.cache().budget() / kWindowDivisor &&
           context.cache().reserve(reservation, bytes);
  };
  const host::ErrorStackGuard error_guard(context.h5());
  const auto lists = describe::describe_index_lists(context.h5(), selections.file, std::cref(reserve));
  if (!lists) return false;
  const auto strides =
      layout::matching_strides(layout::shape_of(*lists), selections.memory.box, selections.memory.extent);
  if (!strides || !reserve(layout::ListPlan::footprint(grid, *lists))) return false;
  refusal = run(layout::ListPlan(grid, *lists, *strides), nullptr);
  return true;
}

}  // namespace

std::optional<Reason> run_plans(Context& context, const layout::Grid& grid, const describe::Selections& selections,
                                Direction direction, const PlanRunner& run) {
  const auto& [file, memory] = selections;
  if (file.is_box && memory.is_box) {
    if (const std::optional<layout::Strides> strides = layout::matching_strides(file.box, memory.box, memory.extent)) {
      return run(layout::BoxPlan(grid, file.box, *strides), &file.box);
    }
  }
  std::optional<Reason> refusal;
  if (!file.is_box && memory.is_box && run_lists(context, grid, selections, run, refusal)) return refusal;
  return run_windows(context, grid, selections, direction, run);
}

}  // namespace h5jet::dataset
