// Random dataset formats, and their chunks as stored.
#pragma once

#include <cstdint>

#include "test/support/writer/dice.h"
#include "test/support/writer/model.h"

namespace writer {

struct Format {
  // Whether `encode` and `decode` know every filter.
  [[nodiscard]] bool plain() const;
  // Whether a chunk's stored size is the same whatever its values, so that HDF5 rewrites it in place.
  [[nodiscard]] bool keeps_size() const;
  // The mask that skips deflate, if deflate always changes a chunk's size; else 0. Stock HDF5 keeps a chunk's old
  // mask when its size stays the same.
  [[nodiscard]] std::uint32_t safe_mask(const Model& model) const;

  [[nodiscard]] Bytes encode(Bytes chunk, std::uint32_t mask) const;
  [[nodiscard]] Bytes decode(Bytes stored, std::uint32_t mask, std::size_t chunk_bytes) const;

  hid_t type = H5I_INVALID_HID;
  std::vector<H5Z_filter_t> filters;
  bool never_fills = false;
};

// A type from which h5jet converts to the format's.
hid_t random_memory_type(Dice& dice, const Format& format);

// Chooses a format and a shape, and returns the creation list for them.
Id random_dataset(Dice& dice, Format& format, Model& model);

}  // namespace writer
