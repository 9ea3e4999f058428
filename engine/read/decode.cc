#include "engine/read/decode.h"

#include <algorithm>
#include <cstring>

#include "codec/shuffle.h"

namespace h5jet::engine {
namespace {

// The shuffle is the first filter, and so the last to be undone. Setting its bit leaves that to the caller.
constexpr std::uint32_t kSkipShuffle = 1;

}  // namespace

bool Decoder::ends_with_shuffle(std::uint32_t mask) const {
  const std::size_t size = format_.element_size;
  return format_.pipeline.final_shuffle(mask) == size && size <= Scatter::kLargestShuffledElement;
}

// Below this size the other threads are better employed on chunks of their own.
bool Decoder::is_huge() const { return format_.chunk_bytes() >= 4 * kMiB; }

std::size_t Decoder::staged_scratch_bytes(std::uint32_t mask) const {
  return format_.chunk_bytes() + format_.pipeline.decode_scratch_bytes(mask);
}

template <typename Finish>
bool Decoder::decode_staged(StoredBytes stored, Bytes scratch, const Finish& finish) const noexcept {
  const Bytes decoded = scratch.first(format_.chunk_bytes());
  if (!format_.pipeline.decode(stored.bytes, stored.mask, decoded, scratch.subspan(decoded.size()))) return false;
  in_shares(workers_, is_huge() ? decoded.size() : 0, [&](Share share) { finish(share, decoded.data()); });
  return true;
}

std::size_t Decoder::scratch_bytes(std::uint32_t mask) const {
  return is_huge() && ends_with_shuffle(mask) ? staged_scratch_bytes(mask | kSkipShuffle)
                                              : format_.pipeline.decode_scratch_bytes(mask);
}

bool Decoder::decode(StoredBytes stored, Bytes chunk, Bytes scratch) const noexcept {
  if (format_.is_raw) {
    std::ranges::copy(stored.bytes, chunk.begin());
    return true;
  }
  if (!is_huge() || !ends_with_shuffle(stored.mask))
    return format_.pipeline.decode(stored.bytes, stored.mask, chunk, scratch);
  const std::size_t size = format_.element_size;
  const std::size_t elements = chunk.size() / size;
  return decode_staged({stored.bytes, stored.mask | kSkipShuffle}, scratch, [&](Share share, const std::byte* planes) {
    const std::size_t first = share.begin(elements);
    codec::unshuffle(planes, elements, size, {.first = first, .length = share.end(elements) - first},
                     chunk.data() + (first * size));
  });
}

std::size_t Decoder::scratch_bytes(std::uint32_t mask, UncachedPiece piece) const {
  if (format_.is_raw) return 0;
  if (ends_with_shuffle(mask)) return staged_scratch_bytes(mask | kSkipShuffle);
  return piece.scatter.destination(piece.index) != nullptr ? format_.pipeline.decode_scratch_bytes(mask)
                                                           : staged_scratch_bytes(mask);
}

bool Decoder::decode(StoredBytes stored, UncachedPiece piece, Bytes scratch) const noexcept {
  if (format_.is_raw) {
    // Where the chunk would begin. The scatter only reads, and only what was fetched.
    const std::uintptr_t chunk = reinterpret_cast<std::uintptr_t>(stored.bytes.data()) - piece.skipped_bytes;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    PieceCopy{piece.scatter, piece.index, piece.bytes}.run(workers_, reinterpret_cast<std::byte*>(chunk));
    return true;
  }
  if (ends_with_shuffle(stored.mask)) {
    return decode_staged(
        {stored.bytes, stored.mask | kSkipShuffle}, scratch,
        [&](Share share, const std::byte* planes) { piece.scatter.copy_shuffled(piece.index, share, planes); });
  }
  if (std::byte* destination = piece.scatter.destination(piece.index)) {
    return format_.pipeline.decode(stored.bytes, stored.mask, {destination, format_.chunk_bytes()}, scratch);
  }
  return decode_staged(stored, scratch,
                       [&](Share share, std::byte* chunk) { piece.scatter.copy(piece.index, share, chunk); });
}

void Decoder::fill(Bytes chunk) const noexcept {
  const std::vector<std::byte>& element = format_.fill;
  if (std::ranges::all_of(element, [&](std::byte each) { return each == element[0]; })) {
    std::memset(chunk.data(), std::to_integer<int>(element[0]), chunk.size());
    return;
  }
  std::memcpy(chunk.data(), element.data(), element.size());
  for (std::size_t done = element.size(); done < chunk.size(); done *= 2) {
    std::memcpy(chunk.data() + done, chunk.data(), std::min(done, chunk.size() - done));
  }
}

}  // namespace h5jet::engine
