#include "test/support/writer/format.h"

#include <zlib.h>

#include <algorithm>

namespace writer {
namespace {

constexpr H5Z_filter_t kDeflate = H5Z_FILTER_DEFLATE;
constexpr H5Z_filter_t kShuffle = H5Z_FILTER_SHUFFLE;
constexpr H5Z_filter_t kFletcher = H5Z_FILTER_FLETCHER32;
constexpr H5Z_filter_t kScaleOffset = H5Z_FILTER_SCALEOFFSET;  // h5jet has no encoder for it

Bytes transposed(const Bytes& in, std::size_t rows) {
  Bytes out(in.size());
  const std::size_t columns = in.size() / rows;
  for (std::size_t i = 0; i < in.size(); ++i) out[i % columns * rows + i / columns] = in[i];
  return out;
}

void append_checksum(Bytes& bytes) {
  std::uint64_t low = 0;
  std::uint64_t high = 0;
  for (std::size_t i = 0; i < bytes.size(); i += 2) {
    low += bytes[i] * 256U + (i + 1 < bytes.size() ? bytes[i + 1] : 0);
    high += low;
  }
  for (const std::uint64_t sum : {low, high}) {
    const std::uint64_t folded = sum == 0 ? 0 : (sum - 1) % 65535 + 1;
    bytes.push_back(folded % 256);
    bytes.push_back(folded / 256);
  }
}

// Between them, the limits and the file format bring up every kind of chunk index.
void choose_shape(Dice& dice, Model& model) {
  const std::size_t rank = dice.between(1, 3);
  const bool large = dice.one_in(60);  // enough for workers and for mapped buffers
  const hsize_t longest = large ? Shape{12000, 110, 23}[rank - 1] : Shape{200, 14, 6}[rank - 1];
  const bool single = dice.one_in(10);
  for (std::size_t d = 0; d < rank; ++d) {
    const hsize_t chunk = dice.between(large ? longest * 9 / 10 : 1, longest);
    const hsize_t most = single ? chunk : chunk * (large ? (d == 0 ? 3 : 1) : Shape{12, 4, 2}[rank - 1]);
    const bool unlimited = !single && dice.one_in(rank + 1);
    model.chunk.push_back(chunk);
    model.extent.push_back(single || dice.one_in(3) ? most : dice.between(unlimited ? 0 : chunk, most));
    model.limit.push_back(unlimited ? H5S_UNLIMITED : most + (single ? 0 : dice.below(2 * chunk)));
  }
}

void choose_filters(Dice& dice, Format& format, hid_t list) {
  using Filters = std::vector<H5Z_filter_t>;
  format.filters = dice.one_in(15) ? dice.pick<Filters>({{}, {kScaleOffset, kDeflate}})
                                   : dice.pick<Filters>({{kDeflate},
                                                         {kDeflate},
                                                         {kShuffle, kDeflate},
                                                         {kShuffle, kDeflate, kFletcher},
                                                         {kFletcher, kDeflate},
                                                         {kShuffle},
                                                         {kFletcher}});
  for (const H5Z_filter_t filter : format.filters) {
    if (filter == kDeflate) MUST(H5Pset_deflate(list, dice.pick({1, 4, 6})));
    if (filter == kShuffle) MUST(H5Pset_shuffle(list));
    if (filter == kFletcher) MUST(H5Pset_fletcher32(list));
    if (filter == kScaleOffset) {
      MUST(H5Pset_scaleoffset(list, H5Z_SO_INT, H5Z_SO_INT_MINBITS_DEFAULT));
      format.type = H5T_STD_I32LE;
    }
  }
}

}  // namespace

bool Format::plain() const { return std::count(filters.begin(), filters.end(), kScaleOffset) == 0; }

bool Format::keeps_size() const {
  return std::ranges::all_of(filters, [](H5Z_filter_t filter) { return filter == kShuffle || filter == kFletcher; });
}

std::uint32_t Format::safe_mask(const Model& model) const {
  const auto deflate = std::find(filters.begin(), filters.end(), kDeflate);
  const bool shrinks = deflate != filters.end() && H5Tget_size(type) >= 4 && volume(model.chunk) >= 64;
  return shrinks ? 1U << (deflate - filters.begin()) : 0;
}

Bytes Format::encode(Bytes chunk, std::uint32_t mask) const {
  for (std::size_t i = 0; i < filters.size(); ++i) {
    if ((mask >> i & 1U) != 0) continue;
    if (filters[i] == kShuffle) chunk = transposed(chunk, chunk.size() / H5Tget_size(type));
    if (filters[i] == kFletcher) append_checksum(chunk);
    if (filters[i] == kDeflate) {
      uLongf size = compressBound(chunk.size());
      const Bytes in = std::exchange(chunk, Bytes(size));
      REQUIRE(compress2(chunk.data(), &size, in.data(), in.size(), 1) == Z_OK);
      chunk.resize(size);
    }
  }
  return chunk;
}

Bytes Format::decode(Bytes stored, std::uint32_t mask, std::size_t chunk_bytes) const {
  for (std::size_t i = filters.size(); i-- > 0;) {
    if ((mask >> i & 1U) != 0) continue;
    if (filters[i] == kShuffle) stored = transposed(stored, H5Tget_size(type));
    if (filters[i] == kFletcher) stored.resize(stored.size() - 4);
    if (filters[i] == kDeflate) {
      uLongf size = chunk_bytes + 4;
      const Bytes in = std::exchange(stored, Bytes(size));
      REQUIRE(uncompress(stored.data(), &size, in.data(), in.size()) == Z_OK);
      stored.resize(size);
    }
  }
  return stored;
}

hid_t random_memory_type(Dice& dice, const Format& format) {
  const bool takes_floats = format.type == H5T_STD_I32LE || format.type == H5T_STD_I64LE;
  if (takes_floats && dice.one_in(2)) return H5T_NATIVE_DOUBLE;
  return dice.pick({H5T_STD_I32BE, H5T_STD_I64LE});
}

Id random_dataset(Dice& dice, Format& format, Model& model) {
  Id list = timeless_list(H5P_DATASET_CREATE);
  choose_shape(dice, model);
  MUST(H5Pset_chunk(list, static_cast<int>(model.chunk.size()), model.chunk.data()));
  format.type = dice.pick({H5T_STD_I32LE, H5T_STD_I16BE, H5T_STD_U16LE, H5T_STD_I64LE, H5T_IEEE_F32LE, H5T_IEEE_F64BE});
  choose_filters(dice, format, list);

  // With no fill value, stock HDF5 starts a filtered chunk with zeros.
  format.never_fills = !format.filters.empty() && dice.one_in(6);
  if (format.never_fills) {
    MUST(H5Pset_fill_time(list, H5D_FILL_TIME_NEVER));
  } else {
    MUST(H5Pset_fill_time(list, dice.pick({H5D_FILL_TIME_IFSET, H5D_FILL_TIME_ALLOC})));
    model.fill = dice.one_in(2) ? 0 : static_cast<int>(dice.below(kValueLimit));
    if (model.fill != 0) MUST(H5Pset_fill_value(list, H5T_NATIVE_INT, &model.fill));
    model.allocates_early = !format.filters.empty() && dice.one_in(10);
    if (model.allocates_early) MUST(H5Pset_alloc_time(list, H5D_ALLOC_TIME_EARLY));
  }
  model.resize(Shape(model.extent));
  return list;
}

}  // namespace writer
