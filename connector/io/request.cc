#include "connector/io/request.h"

#include <algorithm>

#include "base/settings.h"
#include "cache/prefault.h"
#include "cache/read.h"
#include "cache/write.h"
#include "connector/host/errors.h"
#include "connector/io/look_ahead.h"
#include "connector/io/planned_transfer.h"
#include "layout/run_plan.h"

namespace h5jet::io {
namespace {

constexpr std::size_t kSmallCall = kMiB;  // of chunks: what HDF5's own cache holds
constexpr std::size_t kWindowDivisor = 8;
constexpr std::size_t kFewestSegments = 16;
constexpr std::size_t kMostSegments = std::size_t{1} << 18U;

std::optional<Reason> run_plan(Engine& engine, const Request& request, const layout::Plan& plan) {
  Served& served = *request.served;
  if (plan.size() <= kSmallCall / served.array.chunk_bytes() && served.handovers.take_turn_off()) {
    return Reason::alternating;
  }
  served.notice(
      served.freshness.before_call({.only_chunk = plan.size() == 1 ? std::optional(plan.piece(0).chunk) : std::nullopt,
                                    .stock_chunks = served.stock_cache_bytes / served.array.chunk_bytes(),
                                    .chunks_fetched = served.storage.chunks_fetched(),
                                    .writable = served.refuses_writes != Reason::read_only}));
  // Otherwise the order in which HDF5 stores them would depend on which chunks need a look-up, and so on the file's
  // times.
  if (std::exchange(served.hdf5_has_dirty_chunks, false) &&
      !engine.native(request.dataset->handles.front()).store_cached_chunks()) {
    return Reason::bad_chunk;
  }
  if (request.direction == Direction::kRead) {
    const PlannedRead reading(served.description, plan, *request.conversion, request.buffer,
                              request.selections.file.elements);
    return cache::read(engine.cache(), served.array, reading, request.w0);
  }
  request.dataset->file->written = true;
  request.dataset->file->writer_generation = cache::fork_generation();
  const PlannedWrite writing(served.description, plan, *request.conversion, request.buffer,
                             request.selections.file.may_repeat);
  return cache::write(engine.write_behind, served.array, writing, request.w0);
}

std::optional<Reason> run_box(Engine& engine, const Request& request, const layout::Strides& memory) {
  const layout::BoxPlan plan(request.served->description.grid, request.selections.file.box, memory);
  const std::uint64_t first_reads = request.served->array.first_reads;
  const std::optional<Reason> refusal = run_plan(engine, request, plan);
  if (!refusal && request.direction == Direction::kRead && settings().read_ahead) {
    look_ahead(engine, request, plan, request.served->array.first_reads > first_reads);
  }
  return refusal;
}

std::optional<Reason> run_windows(Engine& engine, const Request& request) {
  const auto& [file, memory] = request.selections;
  const std::size_t affordable = engine.cache().budget() / kWindowDivisor / layout::RunPlan::kBytesPerSegment;
  const std::size_t most =
      std::min<std::uint64_t>(file.elements, std::clamp(affordable, kFewestSegments, kMostSegments));
  // HDF5 leaves an element of the buffer that is named twice with the value from the later chunk.
  const bool check_overlap = memory.may_repeat && request.direction == Direction::kRead;

  const host::Aside aside(engine.library.h5);
  describe::RunCursor file_runs(engine.library.h5, file);
  describe::RunCursor memory_runs(engine.library.h5, memory);
  cache::Reservation reservation;
  std::size_t capacity = std::min(most, 64 * kFewestSegments);
  if (!engine.cache().reserve(reservation, capacity * layout::RunPlan::kBytesPerSegment)) return Reason::budget;
  layout::RunPlan plan(request.served->description.grid, capacity);
  const auto enlarge = [&] {
    const std::size_t more = std::min(capacity, most - capacity);
    if (more == 0 || !engine.cache().reserve(reservation, more * layout::RunPlan::kBytesPerSegment)) return false;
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
    if (const std::optional<Reason> refusal = run_plan(engine, request, plan)) return refusal;
  }
  return std::nullopt;
}

// The program's buffer, if a read is sure to overwrite all of it.
Bytes overwritten_by(const Request& request) {
  const describe::Selection& memory = request.selections.memory;
  if (!memory.is_everything() || request.served->description.missing != describe::Missing::kFill) return {};
  return {static_cast<std::byte*>(request.buffer), memory.elements * request.conversion->target_size()};
}

}  // namespace

std::optional<Reason> run(Engine& engine, const Request& request) {
  const auto& [file, memory] = request.selections;
  if (request.direction == Direction::kRead) cache::prefault(engine.cache().workers(), overwritten_by(request));
  if (file.is_box && memory.is_box) {
    if (const std::optional<layout::Strides> strides = layout::matching_strides(file.box, memory.box, memory.extent)) {
      return run_box(engine, request, *strides);
    }
  }
  return run_windows(engine, request);
}

}  // namespace h5jet::io
