#include "connector/io/look_ahead.h"

#include <vector>

#include "cache/read_ahead.h"
#include "connector/host/errors.h"

namespace h5jet::io {
namespace {

// A walk that has stopped gives no sign, and would keep the quota from those that go on.
void join_walkers(Engine& engine, const std::shared_ptr<Served>& served) {
  constexpr std::uint64_t kIdleReads = 32;
  if (!served->last_walk_step) engine.walkers.push_back(served);
  served->last_walk_step = engine.reads;
  const cache::Quota& quota = engine.cache().read_ahead_quota();
  const bool crowded = quota.used() > quota.limit() / 2;
  std::erase_if(engine.walkers, [&](const std::weak_ptr<Served>& each) {
    const std::shared_ptr<Served> walker = each.lock();
    if (!walker) return true;
    const bool idle = engine.reads - *walker->last_walk_step >= kIdleReads;
    if (!idle || (!crowded && !walker->array.read_ahead.empty())) return false;
    cache::cancel_read_ahead(engine.cache(), walker->array);
    walker->last_walk_step.reset();
    return true;
  });
}

void follow_walk(Engine& engine, const Request& request, std::size_t chunks_per_read) {
  Served& served = *request.served;
  const layout::Grid& grid = served.description.grid;
  const layout::Box& box = request.selections.file.box;
  if (served.last_walk_step) served.last_walk_step = engine.reads;
  const layout::Walk::Event event = served.walk.observe(grid, box);
  if (event == layout::Walk::Event::kBreak) {
    const cache::Payoff payoff = cache::cancel_read_ahead(engine.cache(), served.array);
    if (payoff != cache::Payoff::kUntried) served.walk.judge(payoff == cache::Payoff::kGain);
  }
  if (event != layout::Walk::Event::kAdvance) return;
  const std::size_t depth = cache::read_ahead_depth(engine.cache(), served.array, chunks_per_read);
  if (depth == 0 || !cache::read_ahead_is_low(engine.cache(), served.array, depth)) return;
  const host::Aside aside(engine.library.h5);  // a chunk that cannot be read is no error until it is asked for
  join_walkers(engine, request.served);
  cache::start_read_ahead(engine.cache(), served.array, served.walk.forecast(grid, box, depth),
                          engine.cache().read_ahead_quota(), request.w0);
}

void follow_roam(Engine& engine, const Request& request, const layout::Piece& piece, bool is_new) {
  Served& served = *request.served;
  const layout::Grid& grid = served.description.grid;
  if (2 * piece.elements > grid.chunk_elements()) return;
  const std::size_t most_chunks = is_new ? cache::most_roamed_chunks(engine.cache(), served.array) : 0;
  const unsigned due = served.roam.observe(grid.position_of(piece.chunk), is_new, most_chunks);
  if (due == 0) return;
  std::vector<cache::ChunkId> guesses;
  while (guesses.size() < due) {
    const std::optional<std::uint64_t> position = served.roam.next_guess();
    if (!position) break;
    const cache::ChunkId chunk = grid.chunk_in_position(*position);
    if (!cache::is_at_hand(engine.cache(), served.array, chunk)) guesses.push_back(chunk);
  }
  const host::Aside aside(engine.library.h5);
  cache::start_read_ahead(engine.cache(), served.array, guesses, engine.cache().guess_quota(), request.w0);
}

}  // namespace

void look_ahead(Engine& engine, const Request& request, const layout::Plan& plan, bool is_new) noexcept {
  try {
    ++engine.reads;
    follow_walk(engine, request, plan.size());
    if (plan.size() == 1 && !request.served->walk.is_walking()) follow_roam(engine, request, plan.piece(0), is_new);
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the program's read is done
  }
}

}  // namespace h5jet::io
