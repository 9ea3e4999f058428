// Decides when a dataset's cached chunks must be checked again, because something outside this library may have changed
// its file. Stock HDF5 sees such a change whenever it reads a chunk that its own small cache does not hold.
#pragma once

#include <optional>

#include "base/file_watch.h"
#include "cache/key.h"
#include "connector/catalog/catalog.h"

namespace h5jet::dataset {

class Freshness {
 public:
  // Before anything of the dataset is read.
  explicit Freshness(const catalog::File& file) : file_(file) { at_reopen(); }

  // At the first use after all the dataset's handles were closed, when stock HDF5 has nothing cached.
  FileWatch::Change at_reopen() noexcept {
    last_chunk_.reset();
    if (file_.description->driver == describe::Driver::kCore) return FileWatch::Change::kNone;
    const int descriptor = file_.description->descriptor;
    if (descriptor < 0 || seen_while_open_) return FileWatch::Change::kSeen;
    return watch_.look(descriptor, FileWatch::Age::kSettled);
  }

  struct Call {
    std::optional<cache::ChunkId> only_chunk;  // if it touches just one
    std::uint64_t stock_chunks = 0;            // how many HDF5's own cache would hold
    std::uint64_t chunks_fetched = 0;          // so far, through HDF5
    bool writable = false;
    bool stock_has_all = false;  // known by other means: HDF5's own cache would hold every chunk of the call
  };

  // Before each read or write.
  FileWatch::Change before_call(const Call& call) noexcept {
    const bool stock_has_it =
        call.stock_has_all || (call.stock_chunks > 0 && call.only_chunk && call.only_chunk == last_chunk_);
    last_chunk_ = call.only_chunk;
    if (stock_has_it || file_.description->driver == describe::Driver::kCore) return FileWatch::Change::kNone;
    const int descriptor = file_.description->descriptor;
    if (descriptor < 0) {
      // With no times to go by, chunks are trusted until HDF5's own cache would have turned over.
      if (call.chunks_fetched - trusted_from_ <= call.stock_chunks) return FileWatch::Change::kNone;
      trusted_from_ = call.chunks_fetched;
      return FileWatch::Change::kPossible;
    }
    // The times of a file that is being written are always recent, so there only a difference counts.
    const FileWatch::Change change =
        watch_.look(descriptor, call.writable ? FileWatch::Age::kAny : FileWatch::Age::kTick);
    if (change != FileWatch::Change::kSeen) return change;
    seen_while_open_ = true;
    // Most likely it was this process, whose changes of addresses h5jet knows.
    return file_.writes.any() ? FileWatch::Change::kPossible : change;
  }

 private:
  const catalog::File& file_;
  FileWatch watch_;
  std::optional<cache::ChunkId> last_chunk_;
  std::uint64_t trusted_from_ = 0;
  bool seen_while_open_ = false;  // so the description may be out of date too
};

}  // namespace h5jet::dataset
