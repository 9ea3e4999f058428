// How the cache reaches one array's chunks in their file. Only the calling thread uses it, holding no lock.
#pragma once

#include <cstdint>
#include <optional>

#include "base/bytes.h"
#include "cache/key.h"

namespace h5jet::cache {

struct StoredChunk {
  std::size_t size = 0;  // 0 if the chunk is not allocated

  // With a descriptor, any thread may read the chunk at `offset`. Without, `fetch` gives it and its mask.
  int descriptor = -1;
  std::uint64_t offset = 0;
  std::uint32_t mask = 0;
};

class Storage {
 public:
  virtual ~Storage() = default;

  // `more` is how many chunks may be asked for next. Empty on any error.
  virtual std::optional<StoredChunk> locate(ChunkId chunk, std::size_t more) = 0;
  // Like `locate`, but empty unless a worker can read the chunk, and finding it takes no request worth mention.
  virtual std::optional<StoredChunk> locate_for_prefetch(ChunkId chunk) = 0;
  virtual bool fetch(ChunkId chunk, Bytes stored, std::uint32_t& mask) = 0;

  // Has HDF5 decode the chunk, for a pipeline that h5jet cannot.
  virtual bool decode(ChunkId chunk, Bytes data) = 0;

  // Stores `data`, which `encoded` holds with every filter applied unless it is empty. After a failure, the next
  // call is for the same chunk.
  // `unmasked` says that the chunk it replaces is known to skip no filter, which spares reading it again.
  virtual bool commit(ChunkId chunk, ConstBytes data, ConstBytes encoded, bool unmasked) noexcept = 0;

  // Whether one more chunk may wait in memory, now that all the waiting ones could take `waiting_bytes` on disk.
  virtual bool has_room(std::size_t waiting_bytes) noexcept = 0;

  // Whether the order of commits decides how well the file's older holes are filled.
  [[nodiscard]] virtual bool reuses_holes() const = 0;
  // The size of what a commit of the chunk would free, or 0.
  virtual std::size_t replaced_size(ChunkId chunk) noexcept = 0;
};

}  // namespace h5jet::cache
