#include "codec/bitshuffle.h"

#include <cstring>

#include "codec/shuffle.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codec/vector/bitshuffle.cc"
#include <hwy/foreach_target.h>
// Must follow foreach_target.h.
#include "codec/vector/transpose-inl.h"

HWY_BEFORE_NAMESPACE();
namespace h5jet::codec::HWY_NAMESPACE {

constexpr std::size_t kBits = 8;

template <int kShift, class D>
HWY_INLINE void swap_bits(Tile<D, kBits>& tile, std::uint8_t low_bits) {
  const hn::Repartition<std::uint16_t, D> words;  // not every target shifts bytes
  HWY_UNROLL(8)
  for (std::size_t i = 0; i < kBits; ++i) {
    if ((i & kShift) != 0) continue;
    auto& a = tile.rows[i];
    auto& b = tile.rows[i + kShift];
    const auto moved = hn::BitCast(D(), hn::ShiftRight<kShift>(hn::BitCast(words, a)));
    const auto change = hn::And(hn::Xor(moved, b), hn::Set(D(), low_bits));
    b = hn::Xor(b, change);
    a = hn::Xor(a, hn::BitCast(D(), hn::ShiftLeft<kShift>(hn::BitCast(words, change))));
  }
}

// In each column of bytes, bit k of row j changes places with bit j of row k.
template <class D>
HWY_INLINE void transpose_bits(Tile<D, kBits>& tile) {
  swap_bits<1>(tile, 0x55);
  swap_bits<2>(tile, 0x33);
  swap_bits<4>(tile, 0x0f);
}

// Converts between one plane of bytes and its eight rows of bits.
template <bool kToRows>
struct BitKernel {
  const std::uint8_t* from;
  std::uint8_t* to;
  std::size_t row_bytes;

  HWY_INLINE void one(std::size_t at) const {
    const auto in_rows = [&](std::size_t i) { return (i * row_bytes) + at; };
    const auto in_plane = [&](std::size_t i) { return (at * kBits) + i; };
    std::uint64_t square = 0;
    for (std::size_t i = 0; i < kBits; ++i)
      square |= std::uint64_t{from[kToRows ? in_plane(i) : in_rows(i)]} << (8 * i);
    for (std::size_t i = 0; i < kBits; ++i) {
      // The product gathers the lowest bit of each byte in the top byte.
      const std::uint64_t gathered = ((square >> i) & 0x0101010101010101U) * 0x0102040810204080U;
      to[kToRows ? in_rows(i) : in_plane(i)] = static_cast<std::uint8_t>(gathered >> 56U);
    }
  }

  template <class D>
  HWY_INLINE void vector(std::size_t at, std::size_t) const {
    Tile<D, kBits> tile;
    if constexpr (kToRows) {
      tile.load_blocks(from + (at * kBits), kBlock);
      tile.elements_to_planes();
      transpose_bits(tile);
      tile.store_rows(to + at, row_bytes);
    } else {
      tile.load_rows(from + at, row_bytes);
      transpose_bits(tile);
      tile.planes_to_elements();
      tile.store_packed(to + (at * kBits));
    }
  }
};

void convert_planes(ConstBytes in, std::size_t plane_bytes, std::byte* out, bool to_rows) {
  const std::size_t row_bytes = plane_bytes / kBits;
  for (std::size_t at = 0; at < in.size(); at += plane_bytes) {
    const auto* from = reinterpret_cast<const std::uint8_t*>(&in[at]);
    auto* to = reinterpret_cast<std::uint8_t*>(out + at);
    if (to_rows) {
      run(BitKernel<true>{from, to, row_bytes}, row_bytes);
    } else {
      run(BitKernel<false>{from, to, row_bytes}, row_bytes);
    }
  }
}

}  // namespace h5jet::codec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace h5jet::codec {
namespace {

HWY_EXPORT(convert_planes);

// Copies what is left over, and gives the number of elements in whole groups.
std::size_t copy_leftover(ConstBytes in, std::size_t element_size, std::byte* out) {
  const std::size_t elements = in.size() / element_size / kBitshuffleGroup * kBitshuffleGroup;
  const ConstBytes leftover = in.subspan(elements * element_size);
  if (!leftover.empty()) std::memmove(out + (elements * element_size), leftover.data(), leftover.size());
  return elements;
}

}  // namespace

void bitshuffle(ConstBytes in, std::size_t element_size, std::byte* out, std::byte* work) noexcept {
  const std::size_t elements = copy_leftover(in, element_size, out);
  shuffle(in.data(), elements, element_size, work);
  HWY_DYNAMIC_DISPATCH(convert_planes)({work, elements * element_size}, elements, out, true);
}

void bitunshuffle(ConstBytes in, std::size_t element_size, std::byte* out, std::byte* work) noexcept {
  const std::size_t elements = copy_leftover(in, element_size, out);
  HWY_DYNAMIC_DISPATCH(convert_planes)(in.first(elements * element_size), elements, work, false);
  unshuffle(work, elements, element_size, {.length = elements}, out);
}

}  // namespace h5jet::codec
#endif
