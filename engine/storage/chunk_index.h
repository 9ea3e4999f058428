// Where one array's chunks are stored. Only the calling thread uses an index, holding no lock, so it may call HDF5.
#pragma once

#include <cstdint>
#include <optional>

#include "base/bytes.h"
#include "cache/key.h"

namespace h5jet::engine {

using cache::ChunkId;

struct ChunkLocation {
  std::size_t size = 0;  // of the stored bytes; 0 if the chunk is not allocated

  // With an offset, any thread may read the chunk from the array's ByteSource. Without one, only `read_stored` gives it
  // and its mask.
  std::optional<std::uint64_t> offset;
  std::uint32_t mask = 0;  // a bit for each filter that the chunk skips
};

class ChunkIndex {
 public:
  virtual ~ChunkIndex() = default;

  // Empty on any error. Up to `more` look-ups follow in the same call, so that an index can do many at once.
  virtual std::optional<ChunkLocation> locate(ChunkId chunk, std::size_t more) = 0;

  // For a chunk that the program has not asked for. Empty unless it has an offset, and finding that takes no request
  // worth mention.
  virtual std::optional<ChunkLocation> locate_for_prefetch(ChunkId chunk) = 0;

  // `stored` has the size that `locate` gave.
  virtual bool read_stored(ChunkId chunk, Bytes stored, std::uint32_t& mask) = 0;

  // Reads the chunk through HDF5's own filters, for a pipeline that h5jet cannot decode.
  virtual bool read_decoded(ChunkId chunk, Bytes data) = 0;
};

}  // namespace h5jet::engine
