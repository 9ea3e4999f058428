// Sample data, and a pipeline's calls on buffers of exactly the promised sizes.
#pragma once

#include <cstdint>
#include <optional>
#include <random>
#include <vector>

#include "codec/pipeline.h"

namespace h5jet::codec {

using Buffer = std::vector<std::byte>;

inline Buffer noise(std::size_t size, unsigned seed = 1) {
  std::mt19937 random(seed);
  Buffer data(size);
  for (std::byte& byte : data) byte = static_cast<std::byte>(random());
  return data;
}

// Compressible, with literals, runs and matches.
inline Buffer ramp(std::size_t size) {
  Buffer data(size);
  for (std::size_t i = 0; i < size; ++i) data[i] = static_cast<std::byte>(i % 4 == 0 ? (i / 12) % 251 : i % 4 / 3);
  return data;
}

inline std::optional<Buffer> encoded(const Pipeline& pipeline, ConstBytes chunk) {
  Buffer stored(pipeline.max_encoded_bytes());
  Buffer scratch(pipeline.encode_scratch_bytes());
  const auto size = pipeline.encode(chunk, stored, scratch);
  if (!size) return {};
  return Buffer(stored.data(), stored.data() + *size);
}

inline std::optional<Buffer> decoded(const Pipeline& pipeline, ConstBytes stored, std::uint32_t mask = 0,
                                     std::byte fill = std::byte{0xa5}) {
  Buffer chunk(pipeline.chunk_bytes(), fill);
  Buffer scratch(pipeline.decode_scratch_bytes(mask), fill);
  if (!pipeline.decode(stored, mask, chunk, scratch)) return {};
  return chunk;
}

}  // namespace h5jet::codec
