// Stores one array's chunks in their file. Only the calling thread uses a sink, holding no lock, so it may call HDF5.
#pragma once

#include <cstdint>

#include "base/bytes.h"
#include "cache/key.h"

namespace h5jet::engine {

class ChunkSink {
 public:
  virtual ~ChunkSink() = default;

  // Stores `data`. `encoded` is the same with every filter applied, or empty if the sink must apply them. After a
  // failure, the next call is for the same chunk.
  // `replaces_clear_mask` says that the old chunk is known to skip no filter, which spares reading it again.
  virtual bool commit(cache::ChunkId chunk, ConstBytes data, ConstBytes encoded, bool replaces_clear_mask) noexcept = 0;

  // Whether one more chunk may wait in memory, now that all the waiting ones could take `waiting_bytes` on disk.
  virtual bool has_room(std::size_t waiting_bytes) noexcept = 0;

  // Equal for the sinks of one open file.
  [[nodiscard]] virtual std::uint64_t file_id() const noexcept = 0;

  // Whether the order of commits decides how well the file's older holes are filled, as under reclaim=on.
  [[nodiscard]] virtual bool reuses_holes() const noexcept = 0;
  // The size of what a commit of the chunk would free, or 0.
  virtual std::size_t replaced_size(cache::ChunkId chunk) noexcept = 0;
};

}  // namespace h5jet::engine
