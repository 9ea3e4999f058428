// The cache's state for one dataset. Calls on one array never overlap, since HDF5 runs one call at a time.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "cache/cache.h"
#include "cache/storage.h"

namespace h5jet::cache {

struct Array;
struct Encoding;

// A chunk with writes that the file lacks. While it exists, the array has no clean entry for it.
struct DirtyChunk : Resident {
  // A stream of finished chunks passes through, and leaves the cache as it was.
  [[nodiscard]] bool worth_keeping() const { return rewritten || written_bytes < pass_bytes; }
  void forget_encoding() noexcept {
    encoding = nullptr;
    encoded_size.reset();
    encoded = {};
  }

  Array* array = nullptr;
  ChunkId chunk = 0;
  std::uint64_t order = 0;  // in which chunks became dirty
  Reservation reservation;
  Reservation dirty_share;
  Buffer data;

  bool unmasked = false;  // what the file has of it is known to skip no filter
  std::size_t written_bytes = 0;
  bool rewritten = false;  // it was finished once before, so finishing it says nothing of the future
  bool in_use = false;     // by the write in progress

  // It is open, and in the preemption order; or in an encoding; or, after a failure, neither.
  bool open = false;
  Encoding* encoding = nullptr;
  std::optional<std::size_t> encoded_size;  // 0 if HDF5 must do the encoding
  Buffer encoded;
};

// What every chunk of an array has in common.
struct Format {
  codec::Pipeline pipeline;
  std::size_t element_size = 1;
  std::vector<std::byte> fill;  // one element of a new chunk
};

// A chunk's commit failed, and it must be stored before any other of the array.
struct Setback {
  ChunkId chunk = 0;
  bool retrying = false;
};

struct Array {
  Array(std::uint64_t lasting_name, std::shared_ptr<const Format> chunk_format, Storage& chunk_storage)
      : name(lasting_name), format(std::move(chunk_format)), storage(chunk_storage) {}

  [[nodiscard]] Key key(ChunkId chunk) const { return {.array = name, .chunk = chunk}; }
  [[nodiscard]] std::size_t chunk_bytes() const { return format->pipeline.chunk_bytes(); }
  [[nodiscard]] DirtyChunk* find_dirty(ChunkId chunk) const {
    const auto found = dirty.find(chunk);
    return found == dirty.end() ? nullptr : found->second.get();
  }

  // Every clean entry must be checked against its stored bytes before its next use.
  void invalidate() { epoch = new_epoch(); }

  // The same when the file is opened again. Only a hint: two arrays with one name never share an epoch.
  const std::uint64_t name;
  std::uint64_t epoch = new_epoch();
  const std::shared_ptr<const Format> format;
  Storage& storage;

  bool keeps_chunks = true;  // false if the program has asked for no chunk cache

  std::deque<ChunkId> read_ahead;  // started, and perhaps not used yet
  std::size_t read_ahead_used = 0;
  std::vector<std::weak_ptr<Loading>> prefetches;
  std::vector<std::shared_ptr<Loading>> cancelled_prefetches;  // which may still be reading the file
  std::uint64_t first_reads = 0;                               // of chunks that were not in memory, or only as a guess

  std::uint64_t writer_serial = 0;  // given at the first write
  std::map<ChunkId, std::unique_ptr<DirtyChunk>> dirty;
  std::vector<std::uint64_t> encodings;  // their serial numbers, oldest first
  std::optional<Setback> setback;
  bool inherited = false;  // its dirty chunks are also those of the process that forked this one
};

// Codecs keep a context for each thread. Like the thread's stack, one of ordinary size is outside the budget.
inline std::size_t large_context_bytes(const codec::Pipeline& pipeline, bool encoding) {
  const std::size_t bytes = pipeline.context_bytes(encoding);
  return bytes > kMiB ? bytes : 0;
}

}  // namespace h5jet::cache
