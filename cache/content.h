// A chunk's decoded bytes, and what is known about the stored bytes that they came from.
#pragma once

#include <optional>

#include "base/stats.h"
#include "cache/buffer.h"
#include "codec/hash.h"

namespace h5jet::cache {

// It moves from a clean entry to a dirty chunk at a write, and back at the commit.
class Content {
 public:
  Content() = default;
  explicit Content(Buffer buffer) : buffer_(std::move(buffer)) {}

  // Empty for a chunk that the file has not allocated.
  [[nodiscard]] Bytes bytes() const { return buffer_.bytes(); }
  [[nodiscard]] const Buffer& buffer() const { return buffer_; }

  // Whether the stored chunk is known to skip no filter. A direct write keeps the old mask, so it needs that.
  [[nodiscard]] bool has_clear_mask() const { return clear_mask_; }

  // Makes this the chunk whose stored bytes have `digest`. If it already is, that is a revalidation. Otherwise it calls
  // `decode(bytes())`, and returns its success.
  template <typename Decode>
  bool load(const std::optional<codec::Digest>& digest, bool clear_mask, const Decode& decode) {
    if (digest && digest == digest_) {
      count(Counter::revalidations);
    } else {
      set_source(std::nullopt, false);
      if (!decode(bytes())) return false;
    }
    set_source(digest, clear_mask);
    return true;
  }

  void set_source(const std::optional<codec::Digest>& digest, bool clear_mask) noexcept {
    digest_ = digest;
    clear_mask_ = clear_mask;
  }

 private:
  Buffer buffer_;
  std::optional<codec::Digest> digest_;
  bool clear_mask_ = false;
};

}  // namespace h5jet::cache
