// Decides when a dataset's cached chunks must be checked again, because something outside this library may have changed
// its file. Stock HDF5 sees such a change whenever it reads a chunk that its own small cache does not hold.
#pragma once

#include <optional>

#include "base/file_watch.h"
#include "cache/key.h"
#include "connector/catalog/catalog.h"

namespace h5jet::io {

class Freshness {
 public:
  // Before anything of the dataset is read.
  explicit Freshness(const catalog::File& file) : file_(file) { at_reopen(); }

  // At the first use after all the dataset's handles were closed, when stock HDF5 has nothing cached.
  FileWatch::Change at_reopen() noexcept {
    last_chunk_.reset();
    if (file_.description->driver == describe::Driver::kCore) return FileWatch::Change::kNone;
    const int descriptor = file_.description->descriptor;
    return descriptor < 0 ? FileWatch::Change::kSeen : watch_.look(descriptor, FileWatch::Age::kSettled);
  }

  // Before each read or write. `only_chunk` is set if the call touches one chunk, which fits in HDF5's own cache.
  FileWatch::Change before_call(std::optional<cache::ChunkId> only_chunk, bool writable) noexcept {
    const bool stock_has_it = only_chunk && only_chunk == last_chunk_;
    last_chunk_ = only_chunk;
    // Once this process writes, the file's times say nothing about others, and HDF5 allows no second writer.
    if (stock_has_it || file_.written || file_.description->descriptor < 0) return FileWatch::Change::kNone;
    // Opening a file for writing changes its times too.
    const FileWatch::Age age = writable ? FileWatch::Age::kAny : FileWatch::Age::kTick;
    return watch_.look(file_.description->descriptor, age);
  }

 private:
  const catalog::File& file_;
  FileWatch watch_;
  std::optional<cache::ChunkId> last_chunk_;
};

}  // namespace h5jet::io
