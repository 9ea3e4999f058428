#include "codec/shuffle.h"

#include <algorithm>
#include <cstring>

#include "base/prefetch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codec/vector/shuffle.cc"
#include <hwy/foreach_target.h>
// Must follow foreach_target.h.
#include "codec/vector/transpose-inl.h"

HWY_BEFORE_NAMESPACE();
namespace h5jet::codec::HWY_NAMESPACE {

// kSize is the element size if that is a small power of two, else 0: those go 16 bytes of each element at a time.
template <std::size_t kSize>
struct Unshuffler {
  const std::uint8_t* planes;
  std::size_t plane_bytes;
  std::size_t size;
  std::uint8_t* elements;

  HWY_INLINE void one(std::size_t at) const {
    const std::size_t bytes = kSize != 0 ? kSize : size;
    for (std::size_t b = 0; b < bytes; ++b) elements[(at * bytes) + b] = planes[(b * plane_bytes) + at];
  }

  template <class D>
  HWY_INLINE void vector(std::size_t at, std::size_t length) const {
    Tile<D, kSize != 0 ? kSize : kBlock> tile;
    if constexpr (kSize != 0) {
      tile.load_rows(planes + at, plane_bytes);
      tile.planes_to_elements();
      tile.store_packed(elements + (at * kSize));
    } else {
      const std::size_t width = std::min(size, kBlock);
      const bool spills = (length - at - kLanes<D>)*size < kBlock - width;
      std::array<std::uint8_t, kLanes<D> * kBlock> staged;
      for (std::size_t next = 0; next < size; next += width) {
        const std::size_t b = std::min(next, size - width);
        tile.load_rows(planes + (b * plane_bytes) + at, plane_bytes, width);
        tile.planes_to_elements();
        tile.store_blocks(spills ? staged.data() : elements + (at * size) + b, size);
      }
      if (spills) std::memcpy(elements + (at * size), staged.data(), kLanes<D> * size);
    }
  }
};

template <std::size_t kSize>
struct Shuffler {
  const std::uint8_t* elements;
  std::size_t plane_bytes;
  std::size_t size;
  std::uint8_t* planes;

  HWY_INLINE void one(std::size_t at) const {
    for (std::size_t b = 0; b < size; ++b) planes[(b * plane_bytes) + at] = elements[(at * size) + b];
  }

  template <class D>
  HWY_INLINE void vector(std::size_t at, std::size_t length) const {
    Tile<D, kSize != 0 ? kSize : kBlock> tile;
    if constexpr (kSize != 0) {
      prefetch_ahead(elements + (at * kSize), kLanes<D> * kSize);
      tile.load_blocks(elements + (at * kSize), kBlock);
      tile.elements_to_planes();
      tile.store_rows(planes + at, plane_bytes);
    } else {
      const std::size_t width = std::min(size, kBlock);
      const bool spills = (length - at - kLanes<D>)*size < kBlock - width;
      std::array<std::uint8_t, kLanes<D> * kBlock> staged;
      if (spills) std::memcpy(staged.data(), elements + (at * size), kLanes<D> * size);
      for (std::size_t next = 0; next < size; next += width) {
        const std::size_t b = std::min(next, size - width);
        tile.load_blocks(spills ? staged.data() : elements + (at * size) + b, size);
        tile.elements_to_planes();
        tile.store_rows(planes + (b * plane_bytes) + at, plane_bytes, width);
      }
    }
  }
};

template <std::size_t kSize>
void unshuffle_sized(Unshuffler<0> first, UnshuffleRows rows) {
  const RowPrefetcher prefetcher(first.elements, rows.length * first.size, rows.out_stride, rows.rows);
  for (std::size_t row = 0; row < rows.rows; ++row) {
    prefetcher.before_row(row);
    run(Unshuffler<kSize>{first.planes + (row * rows.row_step), first.plane_bytes, first.size,
                          first.elements + (row * rows.out_stride)},
        rows.length);
  }
}

void unshuffle_rows(const std::uint8_t* planes, std::size_t elements, std::size_t size, const UnshuffleRows& rows,
                    std::uint8_t* out) {
  const Unshuffler<0> first{planes + rows.first, elements, size, out};
  switch (size) {
    case 2:
      return unshuffle_sized<2>(first, rows);
    case 4:
      return unshuffle_sized<4>(first, rows);
    case 8:
      return unshuffle_sized<8>(first, rows);
    case 16:
      return unshuffle_sized<16>(first, rows);
    default:
      return unshuffle_sized<0>(first, rows);
  }
}

void shuffle_all(const std::uint8_t* in, std::size_t elements, std::size_t size, std::uint8_t* planes) {
  switch (size) {
    case 2:
      return run(Shuffler<2>{in, elements, size, planes}, elements);
    case 4:
      return run(Shuffler<4>{in, elements, size, planes}, elements);
    case 8:
      return run(Shuffler<8>{in, elements, size, planes}, elements);
    default:
      return run(Shuffler<0>{in, elements, size, planes}, elements);
  }
}

}  // namespace h5jet::codec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace h5jet::codec {

HWY_EXPORT(unshuffle_rows);
HWY_EXPORT(shuffle_all);

void unshuffle(const std::byte* planes, std::size_t elements, std::size_t element_size, const UnshuffleRows& rows,
               std::byte* out) noexcept {
  if (element_size == 1) {
    for (std::size_t row = 0; row < rows.rows; ++row) {
      std::copy_n(planes + rows.first + (row * rows.row_step), rows.length, out + (row * rows.out_stride));
    }
    return;
  }
  HWY_DYNAMIC_DISPATCH(unshuffle_rows)(reinterpret_cast<const std::uint8_t*>(planes), elements, element_size, rows,
                                       reinterpret_cast<std::uint8_t*>(out));
}

void shuffle(const std::byte* in, std::size_t elements, std::size_t element_size, std::byte* planes) noexcept {
  if (element_size == 1) {
    std::copy_n(in, elements, planes);
    return;
  }
  HWY_DYNAMIC_DISPATCH(shuffle_all)(reinterpret_cast<const std::uint8_t*>(in), elements, element_size,
                                    reinterpret_cast<std::uint8_t*>(planes));
}

void unshuffle_buffer(ConstBytes in, std::size_t element_size, std::byte* out) noexcept {
  const std::size_t elements = in.size() / element_size;
  unshuffle(in.data(), elements, element_size, {.length = elements}, out);
  std::ranges::copy(in.subspan(elements * element_size), out + (elements * element_size));
}

void shuffle_buffer(ConstBytes in, std::size_t element_size, std::byte* out) noexcept {
  const std::size_t elements = in.size() / element_size;
  shuffle(in.data(), elements, element_size, out);
  std::ranges::copy(in.subspan(elements * element_size), out + (elements * element_size));
}

}  // namespace h5jet::codec
#endif
