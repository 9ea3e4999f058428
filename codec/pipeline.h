// A dataset's filter pipeline: bytes in, bytes out.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "base/bytes.h"
#include "codec/hash.h"

namespace h5jet::codec {

class Filter;

// One filter as the file stores it.
struct FilterSpec {
  unsigned id = 0;
  bool mandatory = false;
  std::vector<unsigned> parameters;
};

// Immutable, so any number of threads may share one. No member but the constructor throws, and none allocates
// memory in proportion to the chunk: `scratch` has at least the size that the matching *_scratch_bytes gives.
class Pipeline {
 public:
  // `filters` are in the order that writing applies them.
  Pipeline(std::vector<FilterSpec> filters, std::size_t chunk_bytes);

  [[nodiscard]] const std::vector<FilterSpec>& filters() const noexcept { return filters_; }
  [[nodiscard]] std::size_t chunk_bytes() const noexcept { return chunk_bytes_; }
  [[nodiscard]] bool can_decode() const noexcept;
  [[nodiscard]] bool can_encode() const noexcept;

  // If `can_decode`: for each filter that is not built into HDF5, in order, how to try the registered one (trial.h).
  [[nodiscard]] const std::vector<FilterSpec>& trials() const noexcept { return trials_; }

  // Enough for any filter mask, since skipping filters never needs more.
  [[nodiscard]] std::size_t decode_scratch_bytes(std::uint32_t mask = 0) const noexcept;
  [[nodiscard]] std::size_t encode_scratch_bytes() const noexcept;
  [[nodiscard]] std::size_t max_encoded_bytes() const noexcept;

  // An estimate of what the codec libraries allocate, and may keep, for each call that runs at the same time.
  [[nodiscard]] std::size_t context_bytes(bool encoding) const noexcept;

  // Undoes the filters whose bit in `mask` is clear. False unless that gives exactly one chunk, and HDF5 with the
  // registered filters would accept the same bytes. Writes nowhere outside `chunk` and `scratch`.
  [[nodiscard]] bool decode(ConstBytes stored, std::uint32_t mask, Bytes chunk, Bytes scratch) const noexcept;

  // The element size of the byte shuffle that `decode` would undo last, or 0 if it would end otherwise. A caller
  // that unshuffles by itself decodes with bit 0 of the mask set.
  [[nodiscard]] std::size_t final_shuffle(std::uint32_t mask) const noexcept;

  // Applies every filter and gives the size written to `stored`, which has `max_encoded_bytes`. The same input
  // always gives the same output. Empty if memory ran out or the registered filter would skip this chunk.
  [[nodiscard]] std::optional<std::size_t> encode(ConstBytes chunk, Bytes stored, Bytes scratch) const noexcept;

  // Covers everything that decides the decoded bytes: `stored`, the mask, the filters and the chunk's size.
  [[nodiscard]] Digest digest(ConstBytes stored, std::uint32_t mask) const noexcept;

 private:
  // A filter that changes its input.
  struct Stage {
    std::shared_ptr<const Filter> filter;  // null for fletcher32
    unsigned id = 0;
    std::uint32_t mask_bit = 0;
    std::size_t plain_bytes = 0;  // the most that its decoded side holds
  };

  // Scratch is up to two intermediate results of `buffer_bytes_` each, then the filters' work area.
  struct Memory {
    std::size_t work_bytes = 0;
    std::size_t context_bytes = 0;
  };

  bool add_stage(const FilterSpec& spec, std::uint32_t mask_bit);
  void plan_memory();
  [[nodiscard]] std::size_t intermediates(std::uint32_t mask) const noexcept;

  std::vector<FilterSpec> filters_;
  std::vector<FilterSpec> trials_;
  std::size_t chunk_bytes_;
  std::size_t max_encoded_bytes_;
  std::vector<Stage> stages_;
  bool can_decode_ = true;
  bool can_encode_ = true;
  std::size_t buffer_bytes_ = 0;
  Memory decoding_;
  Memory encoding_;
  Digest identity_;  // of the filters and the chunk's size
};

}  // namespace h5jet::codec
