// One core's speed for each codec and kernel, in decoded bytes a second. Rows named zlib and memcpy are baselines.
#include <benchmark/benchmark.h>
#include <zlib.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "codec/bitshuffle.h"
#include "codec/fletcher32.h"
#include "codec/shuffle.h"
#include "test/unit/codec/support.h"

namespace h5jet::codec {
namespace {

struct Data {
  std::string name;
  unsigned element_size;
  Buffer bytes;
};

template <class T>
Data generate(std::string name, std::size_t bytes, auto next) {
  std::vector<T> values(bytes / sizeof(T));
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<T>(next(static_cast<double>(i)));
  const ConstBytes view = std::as_bytes(std::span(values));
  return {std::move(name), sizeof(T), Buffer(view.begin(), view.end())};
}

std::vector<Data> make_data() {
  std::mt19937 random(1);
  std::normal_distribution<> jitter(0, 0.3);
  std::poisson_distribution<> photons(4);
  const auto field = [&](double i) { return std::round((280 + (15 * std::sin(i / 900)) + jitter(random)) * 64) / 64; };
  return {generate<float>("field_1MiB", kMiB, field), generate<float>("field_2KiB", 2 * kKiB, field),
          generate<std::uint16_t>("counts_1MiB", kMiB, [&](double) { return photons(random); }),
          generate<std::int32_t>("mask_16KiB", 16 * kKiB, [](double i) { return std::sin(i / 200) > 0; })};
}

// `call` works on buffers that it owns.
void add(const std::string& name, std::size_t bytes, const auto& call) {
  benchmark::RegisterBenchmark(name, [bytes, call](benchmark::State& state) {
    auto run = call;
    for ([[maybe_unused]] auto iteration : state) {
      if (!run()) state.SkipWithError("the codec failed");
      benchmark::ClobberMemory();
    }
    state.SetBytesProcessed(state.iterations() * static_cast<std::int64_t>(bytes));
  });
}

void add_pipeline(const std::string& name, std::vector<FilterSpec> filters, const Data& data) {
  const std::size_t size = data.bytes.size();
  const Pipeline pipeline(std::move(filters), size);
  Buffer out(pipeline.max_encoded_bytes());
  Buffer scratch(std::max(pipeline.encode_scratch_bytes(), pipeline.decode_scratch_bytes()));
  add("encode/" + name + "/" + data.name, size,
      [=, in = data.bytes]() mutable { return pipeline.encode(in, out, scratch).has_value(); });
  add("decode/" + name + "/" + data.name, size, [=, in = encoded(pipeline, data.bytes).value_or(Buffer())]() mutable {
    return pipeline.decode(in, 0, out, scratch);
  });
}

void add_zlib(const Data& data) {
  const std::size_t size = data.bytes.size();
  std::vector<Bytef> planes(size);
  shuffle_buffer(data.bytes, data.element_size, reinterpret_cast<std::byte*>(planes.data()));
  std::vector<Bytef> stream(compressBound(size));
  uLongf stream_bytes = stream.size();
  compress2(stream.data(), &stream_bytes, planes.data(), size, 4);
  add("encode/zlib/" + data.name, size, [=]() mutable {
    uLongf room = stream.size();
    return compress2(stream.data(), &room, planes.data(), size, 4) == Z_OK;
  });
  add("decode/zlib/" + data.name, size, [=]() mutable {
    uLongf room = size;
    return uncompress(planes.data(), &room, stream.data(), stream_bytes) == Z_OK;
  });
}

void add_codecs(const Data& data) {
  const unsigned size = data.element_size;
  const FilterSpec shuffled{.id = 2, .parameters = {size}};
  add_zlib(data);
  add_pipeline("deflate", {shuffled, {.id = 1, .parameters = {4}}}, data);
  add_pipeline("zstd", {shuffled, {.id = 32015}}, data);
  add_pipeline("lz4", {shuffled, {.id = 32004}}, data);
  add_pipeline("lzf", {shuffled, {.id = 32000}}, data);
  add_pipeline("bitshuffle_lz4", {{.id = 32008, .parameters = {0, 0, size, 0, 2}}}, data);
  add_pipeline("blosc_blosclz", {{.id = 32001, .parameters = {2, 2, size, 0}}}, data);
  add_pipeline("blosc_lz4", {{.id = 32001, .parameters = {2, 2, size, 0, 5, 1, 1}}}, data);
}

void add_kernel(const std::string& name, std::size_t bytes, const auto& kernel) {
  add(name, bytes, [kernel, in = noise(bytes), out = Buffer(bytes), work = Buffer(bytes)]() mutable {
    kernel(in, out.data(), work.data());
    return true;
  });
}

void add_kernels() {
  add_kernel("memcpy", kMiB, [](ConstBytes in, auto* out, auto*) { std::ranges::copy(in, out); });
  add_kernel("fletcher32", kMiB, [](ConstBytes in, auto*, auto*) { benchmark::DoNotOptimize(fletcher32(in)); });
  add_kernel("digest", kMiB, [pipeline = Pipeline({}, kMiB)](ConstBytes in, auto*, auto*) {
    benchmark::DoNotOptimize(pipeline.digest(in, 0));
  });
  for (const std::size_t size : {2, 4, 8, 12, 16, 26, 32}) {
    const std::string suffix = "/" + std::to_string(size);
    add_kernel("shuffle" + suffix, kMiB, [size](ConstBytes in, auto* out, auto*) { shuffle_buffer(in, size, out); });
    add_kernel("unshuffle" + suffix, kMiB,
               [size](ConstBytes in, auto* out, auto*) { unshuffle_buffer(in, size, out); });
    add_kernel("unshuffle_rows_of_100" + suffix, kMiB, [size](ConstBytes in, auto* out, auto*) {
      const std::size_t elements = in.size() / size;
      unshuffle(in.data(), elements, size,
                {.length = 100, .rows = elements / 100, .row_step = 100, .out_stride = 100 * size}, out);
    });
  }
  add_kernel("bitshuffle/4", 8 * kKiB, [](ConstBytes in, auto* out, auto* work) { bitshuffle(in, 4, out, work); });
  add_kernel("bitunshuffle/4", 8 * kKiB, [](ConstBytes in, auto* out, auto* work) { bitunshuffle(in, 4, out, work); });
}

}  // namespace
}  // namespace h5jet::codec

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  for (const auto& data : h5jet::codec::make_data()) h5jet::codec::add_codecs(data);
  h5jet::codec::add_kernels();
  benchmark::RunSpecifiedBenchmarks();
}
