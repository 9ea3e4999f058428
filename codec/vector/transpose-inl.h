// Byte transposition in registers. Compiled once for each Highway target, hence the toggling guard.
#if defined(H5JET_CODEC_VECTOR_TRANSPOSE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef H5JET_CODEC_VECTOR_TRANSPOSE_INL_H_
#undef H5JET_CODEC_VECTOR_TRANSPOSE_INL_H_
#else
#define H5JET_CODEC_VECTOR_TRANSPOSE_INL_H_
#endif

#include <hwy/highway.h>

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace h5jet::codec::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// Interleaving works inside 16-byte blocks, so a wide vector is two independent halves.
inline constexpr std::size_t kBlock = 16;
using Narrow = hn::Full128<std::uint8_t>;
using Wide = hn::CappedTag<std::uint8_t, 2 * kBlock>;

template <class D>
inline constexpr std::size_t kLanes = hn::MaxLanes(D());

template <class D, std::size_t kCount>
struct Tile {
  hn::Vec<D> rows[kCount];  // NOLINT(*-avoid-c-arrays): std::array would drop the vectors' attributes

  // Each round rotates a byte's index, which is its row's bits followed by its column's four, left by one bit.
  template <std::size_t kRounds>
  HWY_INLINE void rotate() {
    if constexpr (kRounds > 0) {
      const Tile old = *this;
      HWY_UNROLL(8)
      for (std::size_t i = 0; i < kCount / 2; ++i) {
        rows[2 * i] = hn::InterleaveLower(D(), old.rows[i], old.rows[i + (kCount / 2)]);
        rows[(2 * i) + 1] = hn::InterleaveUpper(D(), old.rows[i], old.rows[i + (kCount / 2)]);
      }
      rotate<kRounds - 1>();
    }
  }

  // From one row for each byte of an element to whole elements in order, and back.
  HWY_INLINE void planes_to_elements() { rotate<std::countr_zero(kCount)>(); }
  HWY_INLINE void elements_to_planes() { rotate<std::countr_zero(kBlock)>(); }

  // Rows beyond `count` repeat the last one.
  HWY_INLINE void load_rows(const std::uint8_t* from, std::size_t stride, std::size_t count = kCount) {
    HWY_UNROLL(16)
    for (std::size_t i = 0; i < kCount; ++i) rows[i] = hn::LoadU(D(), from + (HWY_MIN(i, count - 1) * stride));
  }

  HWY_INLINE void store_rows(std::uint8_t* to, std::size_t stride, std::size_t count = kCount) const {
    HWY_UNROLL(16)
    for (std::size_t i = 0; i < kCount; ++i) {
      if (i < count) hn::StoreU(rows[i], D(), to + (i * stride));
    }
  }

  // Blocks lie `stride` bytes apart: the lower halves of all rows, then the upper halves.
  HWY_INLINE void load_blocks(const std::uint8_t* from, std::size_t stride) {
    HWY_UNROLL(16)
    for (std::size_t i = 0; i < kCount; ++i) {
      const auto lower = hn::LoadU(Narrow(), from + (i * stride));
      if constexpr (kLanes<D> == kBlock) {
        rows[i] = lower;
      } else {
        rows[i] = hn::Combine(D(), hn::LoadU(Narrow(), from + ((kCount + i) * stride)), lower);
      }
    }
  }

  // Stores in ascending order, so that a block may spill into the next one's place.
  HWY_INLINE void store_blocks(std::uint8_t* to, std::size_t stride) const {
    HWY_UNROLL(16)
    for (std::size_t i = 0; i < kCount; ++i) {
      hn::StoreU(hn::ResizeBitCast(Narrow(), rows[i]), Narrow(), to + (i * stride));
    }
    if constexpr (kLanes<D> > kBlock) {
      HWY_UNROLL(16)
      for (std::size_t i = 0; i < kCount; ++i) {
        hn::StoreU(hn::UpperHalf(Narrow(), rows[i]), Narrow(), to + ((kCount + i) * stride));
      }
    }
  }

  // The same for adjacent blocks, in half as many stores.
  HWY_INLINE void store_packed(std::uint8_t* to) const {
    if constexpr (kLanes<D> == kBlock) {
      store_blocks(to, kBlock);
    } else {
      HWY_UNROLL(8)
      for (std::size_t i = 0; i < kCount; i += 2) {
        hn::StoreU(hn::ConcatLowerLower(D(), rows[i + 1], rows[i]), D(), to + (i * kBlock));
      }
      HWY_UNROLL(8)
      for (std::size_t i = 0; i < kCount; i += 2) {
        hn::StoreU(hn::ConcatUpperUpper(D(), rows[i + 1], rows[i]), D(), to + ((kCount + i) * kBlock));
      }
    }
  }
};

// The last vector overlaps the one before it, so a tail costs one step.
template <class D, class Kernel>
HWY_INLINE void run_vectors(const Kernel& kernel, std::size_t length) {
  for (std::size_t at = 0; at < length; at += kLanes<D>) {
    kernel.template vector<D>(HWY_MIN(at, length - kLanes<D>), length);
  }
}

// A kernel moves `one` column, or a `vector` of them that starts at `at` in a run of `length`.
template <class Kernel>
HWY_INLINE void run(const Kernel& kernel, std::size_t length) {
  if (length >= kLanes<Wide>) {
    run_vectors<Wide>(kernel, length);
  } else if (length >= kLanes<Narrow>) {
    run_vectors<Narrow>(kernel, length);
  } else {
    for (std::size_t at = 0; at < length; ++at) kernel.one(at);
  }
}

}  // namespace h5jet::codec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
