// Where one array's chunks are stored. Only the calling thread uses an index, holding no lock, so it may call HDF5.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/bytes.h"
#include "cache/key.h"

namespace h5jet::engine {

using cache::ChunkId;

struct ChunkLocation {
  std::size_t size = 0;  // of the stored bytes; 0 if the chunk is not allocated

  // With an offset, the chunk may be read from the array's ByteSource. Without one, only `read_stored` gives it
  // and its mask.
  std::optional<std::uint64_t> offset;
  std::uint32_t mask = 0;  // a bit for each filter that the chunk skips
};

// The chunks that will be looked up after the present one, so that an index can do many at once. By default none.
class Upcoming {
 public:
  virtual ~Upcoming() = default;

  // At most this many.
  [[nodiscard]] virtual std::size_t count() const { return 0; }
  // In order, without those that are in memory. It takes time for each.
  [[nodiscard]] virtual std::vector<ChunkId> list(std::size_t /*most*/) const { return {}; }
};

class ChunkIndex {
 public:
  virtual ~ChunkIndex() = default;

  // Empty on any error.
  virtual std::optional<ChunkLocation> locate(ChunkId chunk, const Upcoming& upcoming) = 0;

  // For a chunk that the program has not asked for. Empty unless it has an offset, and finding that takes no request
  // worth mention.
  virtual std::optional<ChunkLocation> locate_for_prefetch(ChunkId chunk, const Upcoming& upcoming) = 0;

  // `stored` has the size that `locate` gave.
  virtual bool read_stored(ChunkId chunk, Bytes stored, std::uint32_t& mask) = 0;

  // Reads the chunk through HDF5's own filters, for a pipeline that h5jet cannot decode.
  virtual bool read_decoded(ChunkId chunk, Bytes data) = 0;
};

}  // namespace h5jet::engine
