// What every chunk of an array has in common.
#pragma once

#include <cstdint>
#include <vector>

#include "codec/pipeline.h"

namespace h5jet::engine {

// What a read of an unallocated chunk gives.
enum class Missing : std::uint8_t {
  kFill,
  kUntouched,  // the program's buffer stays as it was
  kUndefined,  // an error or nothing, depending on whether any chunk is allocated
};

struct Format {
  [[nodiscard]] std::size_t chunk_bytes() const { return pipeline.chunk_bytes(); }

  // Codecs keep a context for each thread. Like the thread's stack, one of ordinary size is outside the budget.
  [[nodiscard]] std::size_t budgeted_context_bytes(bool encoding) const {
    const std::size_t bytes = pipeline.context_bytes(encoding);
    return bytes > kMiB ? bytes : 0;
  }

  codec::Pipeline pipeline;
  std::size_t element_size = 1;
  std::vector<std::byte> fill;  // one element of a new chunk
  Missing missing = Missing::kFill;
  // The stored bytes are the elements, so any part can be read alone. They may end before the chunk does.
  bool is_raw = false;
};

}  // namespace h5jet::engine
