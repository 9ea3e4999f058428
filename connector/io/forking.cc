#include "connector/io/forking.h"

#include "connector/io/served.h"

namespace h5jet::io {
namespace {

template <typename Action>
void for_each_dirty(Engine& engine, const Action& action) {
  for (const auto& [number, file] : engine.catalog.files()) {
    for (const auto& [token, dataset] : file->datasets) {
      const std::shared_ptr<Served> served = served_of(*dataset);
      if (served && !served->array.dirty.empty())
        action(*file, *served, served->stock_cache_bytes / served->array.chunk_bytes());
    }
  }
}

}  // namespace

void before_fork(Engine& engine) noexcept {
  if (engine.write_behind.empty()) return;
  for_each_dirty(engine, [&](const catalog::File& file, Served& served, std::size_t stock_chunks) {
    // Another driver may be Python code, which must not run now. No more than HDF5's share waits for such a file
    // anyway, unless it is in this process's memory.
    if (file.description->descriptor >= 0) engine.write_behind.commit_all_but(served.array, stock_chunks);
  });
}

void notice_fork(Engine& engine) noexcept {
  if (engine.fork_generation == cache::fork_generation()) return;
  engine.fork_generation = cache::fork_generation();
  try {
    engine.write_behind.continue_in_child(cache::process_cache());
  } catch (const std::bad_alloc&) {
    engine.write_behind.continue_in_child(engine.cache());  // the abandoned one, which keeps nothing
  }
  if (engine.write_behind.empty()) return;
  for_each_dirty(engine, [&](const catalog::File& file, Served& served, std::size_t stock_chunks) {
    if (file.description->driver == describe::Driver::kCore || served.array.dirty.size() > stock_chunks) return;
    served.left_to_hdf5 = Reason::forked;  // a served read would make HDF5 store them
    served.invalidate();
    const auto hand_over = [&](const auto& dirty) {
      return served.storage.leave_in_hdf5_cache(dirty.first, dirty.second->data.bytes());
    };
    if (std::ranges::all_of(served.array.dirty, hand_over)) engine.write_behind.discard(served.array);
  });
}

}  // namespace h5jet::io
