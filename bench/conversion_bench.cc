// Each conversion beside H5Tconvert on the same elements, and the time to plan it.
#include <benchmark/benchmark.h>
#include <dlfcn.h>

#include <algorithm>
#include <string>
#include <vector>

#include "connector/describe/type.h"

namespace h5jet {
namespace {

constexpr std::size_t kCount = 16384;

struct Pair {
  std::string name;
  hid_t source;
  hid_t target;
};

// Packed, with members named by the letters of `names`.
hid_t compound(const std::string& names, const std::vector<hid_t>& types) {
  std::size_t end = 0;
  for (const hid_t type : types) end += H5Tget_size(type);
  const hid_t record = H5Tcreate(H5T_COMPOUND, end);
  for (std::size_t i = 0, offset = 0; i < types.size(); offset += H5Tget_size(types[i++])) {
    H5Tinsert(record, names.substr(i, 1).c_str(), offset, types[i]);
  }
  return record;
}

hid_t text(H5T_str_t padding) {
  const hid_t type = H5Tcopy(H5T_C_S1);
  H5Tset_size(type, 16);
  H5Tset_strpad(type, padding);
  return type;
}

std::vector<Pair> pairs() {
  const hid_t f4 = H5T_NATIVE_FLOAT, f8 = H5T_NATIVE_DOUBLE, i2 = H5T_NATIVE_INT16, i4 = H5T_NATIVE_INT32;
  const hid_t row = compound("txyzq", {f8, f4, f4, f4, i2});
  return {{"f4_to_f8", f4, f8},
          {"f8_to_f4", f8, f4},
          {"i2_to_f4", i2, f4},
          {"i8_to_i4", H5T_NATIVE_INT64, i4},
          {"f4_to_i2", f4, i2},
          {"big_f4_to_f4", H5T_IEEE_F32BE, f4},
          {"big_f4_to_f8", H5T_IEEE_F32BE, f8},
          {"big_i2_to_i4", H5T_STD_I16BE, i4},
          {"c8_to_c16", compound("ri", {f4, f4}), compound("ri", {f8, f8})},
          {"string_padding", text(H5T_STR_NULLTERM), text(H5T_STR_NULLPAD)},
          {"one_member", row, compound("y", {f4})},
          {"reordered_members", row, compound("qxyzt", {i2, f4, f4, f4, f8})},
          {"widened_members", row, compound("txyzq", {f8, f8, f8, f8, i4})}};
}

// Bytes that make ordinary numbers and letters of every type.
std::vector<std::byte> elements(std::size_t size) {
  std::vector<std::byte> bytes(size);
  for (std::size_t i = 0; i < size; ++i) bytes[i] = static_cast<std::byte>(0x41 + i % 5);
  return bytes;
}

void time_apply(benchmark::State& state, const record::Conversion& conversion, std::size_t step, std::size_t count) {
  const std::size_t stride = step * conversion.source_size();
  const std::vector<std::byte> source = elements(count * stride);
  std::vector<std::byte> target(count * conversion.target_size());
  for ([[maybe_unused]] auto iteration : state) {
    conversion.apply(source.data(), stride, target.data(), conversion.target_size(), count);
    benchmark::ClobberMemory();
  }
  state.SetItemsProcessed(state.iterations() * count);
}

// HDF5 converts in place, so a read or write first copies the elements, as this does.
void time_hdf5(benchmark::State& state, const Pair& pair) {
  const std::vector<std::byte> source = elements(kCount * H5Tget_size(pair.source));
  std::vector<std::byte> background(kCount * H5Tget_size(pair.target));
  std::vector<std::byte> buffer(std::max(source.size(), background.size()));
  for ([[maybe_unused]] auto iteration : state) {
    std::ranges::copy(source, buffer.begin());
    H5Tconvert(pair.source, pair.target, kCount, buffer.data(), background.data(), H5P_DEFAULT);
  }
  state.SetItemsProcessed(state.iterations() * kCount);
}

void register_all() {
  using benchmark::RegisterBenchmark;
  const host::Api h5 = host::Api::bind(RTLD_DEFAULT).value();
  for (const Pair& pair : pairs()) {
    const record::Conversion conversion = describe::plan_conversion(h5, pair.source, pair.target).value();
    RegisterBenchmark(pair.name + "/hdf5", time_hdf5, pair);
    RegisterBenchmark(pair.name + "/packed", time_apply, conversion, 1, kCount);
    RegisterBenchmark(pair.name + "/strided", time_apply, conversion, 2, kCount);
    RegisterBenchmark(pair.name + "/single", time_apply, conversion, 1, 1);
    RegisterBenchmark(pair.name + "/plan", [h5, pair](benchmark::State& state) {
      for ([[maybe_unused]] auto iteration : state) {
        benchmark::DoNotOptimize(describe::plan_conversion(h5, pair.source, pair.target));
      }
    });
  }
  for (const std::size_t size : {1, 4, 12, 16}) {
    const std::string name = "copy_" + std::to_string(size);
    RegisterBenchmark(name + "/strided", time_apply, record::Conversion::identity(size), 2, kCount);
    RegisterBenchmark(name + "/single", time_apply, record::Conversion::identity(size), 1, 1);
  }
}

}  // namespace
}  // namespace h5jet

// NOLINTNEXTLINE(bugprone-exception-escape): a pair that is not planned ends the run
int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  h5jet::register_all();
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
