// A dataset as the engine sees it: numbered chunks of one format, and where they are stored.
// Calls on one array never overlap, since HDF5 runs one call at a time.
#pragma once

#include <cassert>
#include <memory>

#include "cache/entry.h"
#include "engine/format.h"
#include "engine/storage/byte_source.h"
#include "engine/storage/chunk_index.h"
#include "engine/storage/chunk_sink.h"
#include "engine/write/dirty_chunks.h"

namespace h5jet::engine {

struct Storage {
  ChunkIndex& index;
  std::shared_ptr<ByteSource> source;
  ChunkSink* sink = nullptr;  // none for an array that is only read
};

// Before it is destroyed, its prefetches must be stopped and its dirty chunks committed or discarded.
class Array {
 public:
  // `stable_id` is the same when the file is opened again, so that cached chunks are found again. Two different arrays
  // may have one id, since they never share an epoch.
  Array(std::uint64_t stable_id, std::shared_ptr<const Format> format, Storage storage)
      : stable_id_(stable_id), format_(std::move(format)), storage_(std::move(storage)) {}

  [[nodiscard]] std::uint64_t stable_id() const { return stable_id_; }
  [[nodiscard]] cache::Key key(ChunkId chunk) const { return {.array = stable_id_, .chunk = chunk}; }

  [[nodiscard]] const Format& format() const { return *format_; }
  [[nodiscard]] const std::shared_ptr<const Format>& shared_format() const { return format_; }
  [[nodiscard]] std::size_t chunk_bytes() const { return format_->chunk_bytes(); }

  [[nodiscard]] ChunkIndex& index() const { return storage_.index; }
  [[nodiscard]] ByteSource& source() const { return *storage_.source; }
  [[nodiscard]] const std::shared_ptr<ByteSource>& shared_source() const { return storage_.source; }
  [[nodiscard]] ChunkSink& sink() const {
    assert(storage_.sink != nullptr);
    return *storage_.sink;
  }

  [[nodiscard]] cache::Epoch epoch() const { return epoch_; }
  // Makes every clean entry be revalidated before its next use.
  void invalidate() noexcept { epoch_ = cache::new_epoch(); }

  // False if the program has asked for no chunk cache.
  [[nodiscard]] bool keeps_chunks() const { return keeps_chunks_; }
  void set_keeps_chunks(bool keeps) noexcept { keeps_chunks_ = keeps; }

  [[nodiscard]] DirtyChunks& dirty() { return dirty_; }
  [[nodiscard]] const DirtyChunks& dirty() const { return dirty_; }

 private:
  const std::uint64_t stable_id_;
  const std::shared_ptr<const Format> format_;
  const Storage storage_;
  cache::Epoch epoch_ = cache::new_epoch();
  bool keeps_chunks_ = true;
  DirtyChunks dirty_;
};

}  // namespace h5jet::engine
