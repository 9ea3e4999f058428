#include "codec/fletcher32.h"

#include <algorithm>
#include <array>

#include "codec/endian.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codec/vector/fletcher32.cc"
#include <hwy/foreach_target.h>
// Must follow foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace h5jet::codec::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// Reduces modulo 65535 as HDF5's end-around carry does: only zero gives zero.
constexpr std::uint64_t fold(std::uint64_t sum) { return sum == 0 ? 0 : ((sum - 1) % 0xffff) + 1; }

// HDF5 sums big-endian words. Swapping a word's bytes multiplies it by 256 modulo 65535, so the sums of little-endian
// words need only one swap at the end.
std::uint32_t checksum(const std::uint8_t* data, std::size_t size) {
  constexpr std::size_t kMaxSteps = 360;  // a lane's second sum stays below 2^32
  const hn::CappedTag<std::uint32_t, 8> d;
  const hn::Repartition<std::uint8_t, decltype(d)> bytes;
  const std::size_t lanes = hn::Lanes(d);
  const std::size_t words = 2 * lanes;
  std::uint64_t sum1 = 0;
  std::uint64_t sum2 = 0;

  while (size >= 2 * words) {
    const std::size_t steps = std::min(size / (2 * words), kMaxSteps);
    auto even = hn::Zero(d);
    auto odd = even;
    auto even2 = even;
    auto odd2 = even;
    for (std::size_t i = 0; i < steps; ++i, data += 2 * words) {
      const auto pairs = hn::BitCast(d, hn::LoadU(bytes, data));
      even = hn::Add(even, hn::And(pairs, hn::Set(d, 0xffff)));
      odd = hn::Add(odd, hn::ShiftRight<16>(pairs));
      even2 = hn::Add(even2, even);
      odd2 = hn::Add(odd2, odd);
    }
    size -= steps * 2 * words;

    std::array<std::uint32_t, 16> first{};
    std::array<std::uint32_t, 16> second{};
    hn::StoreInterleaved2(even, odd, d, first.data());
    hn::StoreInterleaved2(even2, odd2, d, second.data());
    sum2 += steps * words * sum1;
    for (std::size_t word = 0; word < words; ++word) {
      sum1 += first[word];
      sum2 += (words * second[word]) - (word * first[word]);
    }
    sum1 = fold(sum1);
    sum2 = fold(sum2);
  }
  for (std::size_t i = 0; i < size; i += 2) {
    sum1 += data[i] + (i + 1 < size ? 256U * data[i + 1] : 0U);
    sum2 += sum1;
  }
  return static_cast<std::uint32_t>((fold(256 * sum2) << 16U) | fold(256 * sum1));
}

}  // namespace h5jet::codec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace h5jet::codec {

HWY_EXPORT(checksum);

std::uint32_t fletcher32(ConstBytes data) noexcept {
  return HWY_DYNAMIC_DISPATCH(checksum)(reinterpret_cast<const std::uint8_t*>(data.data()), data.size());
}

bool ends_with_fletcher32(ConstBytes data) noexcept {
  if (data.size() <= kFletcher32Bytes) return false;
  const auto stored = load_little<std::uint32_t>(data.last(kFletcher32Bytes).data());
  const std::uint32_t sum = fletcher32(data.first(data.size() - kFletcher32Bytes));
  return stored == sum || stored == std::rotl(swap_bytes(sum), 16);
}

std::size_t append_fletcher32(Bytes buffer, std::size_t size) noexcept {
  store_little(fletcher32(buffer.first(size)), buffer.data() + size);
  return size + kFletcher32Bytes;
}

}  // namespace h5jet::codec
#endif
