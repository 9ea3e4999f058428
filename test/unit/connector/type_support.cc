#include "test/unit/connector/type_support.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <format>

namespace h5jet::describe {
namespace {

using Bits = std::uint64_t;

// A run of ones, moved by -1, 0 or 1: limits, ties and carries at every position.
Bits edge_bits(std::mt19937_64& random, std::size_t width) {
  const auto power = [&] { return Bits{1} << random() % width; };
  const Bits edge = (random() % 2 != 0 ? power() : 0) - (random() % 2 != 0 ? power() : 0) + random() % 3 - 1;
  return random() % 4 == 0 ? random() >> random() % 64 : edge;
}

Bits float_bits(std::mt19937_64& random, std::size_t size) {
  const std::size_t mantissa = size == 2 ? 10 : size == 4 ? 23 : 52;
  const Bits top = (Bits{1} << (8 * size - 1 - mantissa)) - 1;
  const Bits bias = top / 2;
  // Denormals, infinities and NaNs, the ranges of the integers, and both ends of a float's range.
  const Bits exponents[] = {0,
                            top,
                            top - 1,
                            bias - 4 + random() % 70,
                            bias - 1 + (8 << random() % 4) + random() % 3 - 1,
                            bias + 126 + random() % 3,
                            bias - 124 - random() % 30,
                            random()};
  return random() << (8 * size - 1) | (exponents[random() % std::size(exponents)] & top) << mantissa |
         (edge_bits(random, mantissa) & ((Bits{1} << mantissa) - 1));
}

std::string hex(const Buffer& bytes, std::size_t element, std::size_t size) {
  std::string digits;
  for (std::size_t i = 0; i < size; ++i)
    digits += std::format("{:02x}", std::to_integer<int>(bytes[element * size + i]));
  return digits;
}

void expect_equal(const char* what, const record::Conversion& conversion, const Buffer& elements, const Buffer& ours,
                  const Buffer& theirs) {
  const std::size_t size = conversion.target_size();
  const std::size_t at = (std::ranges::mismatch(ours, theirs).in1 - ours.begin()) / size;
  EXPECT_TRUE(ours == theirs) << what << ", element " << at << ": " << hex(elements, at, conversion.source_size())
                              << " became " << hex(ours, at, size) << ", not " << hex(theirs, at, size);
}

Buffer applied(const record::Conversion& conversion, const Buffer& elements, Buffer target) {
  conversion.apply(elements.data(), conversion.source_size(), target.data(), conversion.target_size(),
                   elements.size() / conversion.source_size());
  return target;
}

int count_types(hid_t /*id*/, void* count) {
  ++*static_cast<int*>(count);
  return 0;
}

}  // namespace

void TypeTest::SetUp() {
  h5_ = host::Api::bind(RTLD_DEFAULT).value();
  unsigned major = 0, minor = 0, release = 0;
  H5get_libversion(&major, &minor, &release);
  if (const char* wanted = std::getenv("H5JET_HDF5_MAJOR")) {
    ASSERT_EQ(std::to_string(major), wanted);
  }
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  const char* seed = std::getenv("H5JET_SEED");
  random_.seed(seed != nullptr ? std::stoull(seed) : 1);
}

void TypeTest::TearDown() {
  for (const hid_t type : owned_) H5Tclose(type);
}

hid_t TypeTest::own(hid_t type) {
  EXPECT_GE(type, 0);
  return owned_.emplace_back(type);
}

hid_t TypeTest::number(const std::string& name) {
  const int rank = std::countr_zero(std::stoul(name.substr(2)));
  const hid_t integers[] = {H5T_STD_I8LE, H5T_STD_I16LE, H5T_STD_I32LE, H5T_STD_I64LE};
  const hid_t type = own(H5Tcopy(name[1] != 'f' ? integers[rank] : rank == 3 ? H5T_IEEE_F64LE : H5T_IEEE_F32LE));
  if (name[1] == 'u') H5Tset_sign(type, H5T_SGN_NONE);
  if (name.ends_with("f2")) {
    H5Tset_fields(type, 15, 10, 5, 0, 10);
    H5Tset_size(type, 2);
    H5Tset_ebias(type, 15);
  }
  H5Tset_order(type, name[0] == '>' ? H5T_ORDER_BE : H5T_ORDER_LE);
  return type;
}

hid_t TypeTest::text(std::size_t size, H5T_str_t padding) {
  const hid_t type = own(H5Tcopy(H5T_C_S1));
  H5Tset_size(type, size);
  H5Tset_strpad(type, padding);
  return type;
}

hid_t TypeTest::array(hid_t element, const std::vector<hsize_t>& shape) {
  return own(H5Tarray_create2(element, shape.size(), shape.data()));
}

hid_t TypeTest::enumeration(const std::string& base, const std::vector<std::pair<std::string, int>>& members) {
  const hid_t integer = number(base);
  const hid_t type = own(H5Tenum_create(integer));
  for (const auto& [name, value] : members) {
    std::int64_t stored = value;
    H5Tconvert(H5T_NATIVE_INT64, integer, 1, &stored, nullptr, H5P_DEFAULT);
    EXPECT_GE(H5Tenum_insert(type, name.c_str(), &stored), 0);
  }
  return type;
}

hid_t TypeTest::compound(std::size_t size, const std::vector<Field>& fields) {
  const hid_t type = own(H5Tcreate(H5T_COMPOUND, size));
  for (const Field& field : fields) EXPECT_GE(H5Tinsert(type, field.name.c_str(), field.offset, field.type), 0);
  return type;
}

Buffer TypeTest::noise(std::size_t size) {
  Buffer bytes(size + sizeof(Bits));
  for (std::size_t i = 0; i < size; i += sizeof(Bits)) RecordView(bytes).put<Bits>(i, random_());
  bytes.resize(size);
  return bytes;
}

Buffer TypeTest::values(hid_t type, std::size_t count) {
  Buffer bytes = noise(count * H5Tget_size(type));
  fill(type, bytes.data(), H5Tget_size(type), count);
  return bytes;
}

void TypeTest::fill(hid_t type, std::byte* first, std::size_t stride, std::size_t count) {
  const std::size_t size = H5Tget_size(type);
  const H5T_class_t kind = H5Tget_class(type);
  const int members = kind == H5T_COMPOUND || kind == H5T_ENUM ? H5Tget_nmembers(type) : 0;
  if (kind == H5T_COMPOUND) {
    for (int i = 0; i < members; ++i) {
      fill(own(H5Tget_member_type(type, i)), first + H5Tget_member_offset(type, i), stride, count);
    }
  } else if (kind == H5T_ARRAY) {
    const hid_t element = own(H5Tget_super(type));
    for (std::size_t at = 0; at < size; at += H5Tget_size(element)) fill(element, first + at, stride, count);
  } else {
    const bool big_endian = H5Tget_order(type) == H5T_ORDER_BE;
    for (std::size_t i = 0; i < count; ++i) {
      std::byte* element = first + i * stride;
      if (kind == H5T_STRING) {
        std::generate_n(element, size, [&] { return static_cast<std::byte>("ab\xff  \0"[below(6)]); });
      } else if (kind == H5T_ENUM && below(4) != 0) {
        H5Tget_member_value(type, below(members), element);
      } else if (size <= sizeof(Bits)) {
        const Bits bits = kind == H5T_FLOAT ? float_bits(random_, size) : edge_bits(random_, 8 * size);
        for (std::size_t at = 0; at < size; ++at) {
          element[big_endian ? size - 1 - at : at] = static_cast<std::byte>(bits >> 8 * at);
        }
      }
    }
  }
}

std::optional<record::Conversion> TypeTest::plan(hid_t source, hid_t target) {
  int before = 0, after = 0;
  H5Iiterate(H5I_DATATYPE, count_types, &before);
  std::optional<record::Conversion> conversion = plan_conversion(h5_, source, target);
  H5Iiterate(H5I_DATATYPE, count_types, &after);
  EXPECT_EQ(before, after);
  return conversion;
}

void TypeTest::expect_as_convert(hid_t source, hid_t target, const Buffer& elements) {
  const std::optional<record::Conversion> conversion = plan(source, target);
  ASSERT_TRUE(conversion);
  const std::size_t from = H5Tget_size(source), to = H5Tget_size(target), count = elements.size() / from;
  const Buffer earlier = noise(count * to);
  Buffer expected = elements, background = earlier;
  expected.resize(count * (from + to));
  ASSERT_GE(H5Tconvert(source, target, count, expected.data(), background.data(), H5P_DEFAULT), 0);
  expected.resize(count * to);
  expect_equal("packed", *conversion, elements, applied(*conversion, elements, earlier), expected);

  // In runs of any length and stride, where the elements in between must stay as they are.
  Buffer ours = earlier, partly = earlier;
  for (std::size_t first = 0; first < count;) {
    const std::size_t step = 1 + below(3), longest = (count - first - 1) / step + 1;
    const std::size_t length = 1 + below(std::min<std::size_t>(longest, below(4) == 0 ? 1200 : 20));
    conversion->apply(&elements[first * from], step * from, &ours[first * to], step * to, length);
    for (std::size_t i = 0; i < length; ++i, first += step) std::memcpy(&partly[first * to], &expected[first * to], to);
  }
  expect_equal("strided", *conversion, elements, ours, partly);

  if (conversion->keeps_zeros()) {
    EXPECT_TRUE(applied(*conversion, Buffer(from), Buffer(to)) == Buffer(to));
  }
  if (conversion->writes_whole_target()) {
    expect_equal("other target", *conversion, elements, applied(*conversion, elements, noise(count * to)), expected);
  }
}

void TypeTest::expect_as_read_and_write(hid_t source, hid_t target, const Buffer& elements) {
  const std::optional<record::Conversion> conversion = plan(source, target);
  ASSERT_TRUE(conversion);
  const hsize_t count = elements.size() / H5Tget_size(source), chunk = count / 3 + 1;
  const host::Id access(h5_, H5Pcreate(H5P_FILE_ACCESS));
  const host::Id creation(h5_, H5Pcreate(H5P_DATASET_CREATE));
  H5Pset_fapl_core(access.get(), 1 << 16, false);
  H5Pset_chunk(creation.get(), 1, &chunk);
  H5Pset_fletcher32(creation.get());
  H5Pset_shuffle(creation.get());
  // The flag's macro would abort on a library of another version than the headers.
  constexpr unsigned kTruncate = 2;
  const host::Id file(h5_, H5Fcreate("types-in-memory", kTruncate, H5P_DEFAULT, access.get()));
  const host::Id space(h5_, H5Screate_simple(1, &count, nullptr));
  const auto create = [&](hid_t type, const Buffer& content) {
    const hid_t dataset = H5Dcreate_anon(file.get(), type, space.get(), creation.get(), H5P_DEFAULT);
    EXPECT_GE(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, content.data()), 0);
    return dataset;
  };

  const Buffer earlier = noise(count * H5Tget_size(target));
  const Buffer ours = applied(*conversion, elements, earlier);
  Buffer theirs = earlier;
  const host::Id read(h5_, create(source, elements));
  ASSERT_GE(H5Dread(read.get(), target, H5S_ALL, H5S_ALL, H5P_DEFAULT, theirs.data()), 0);
  expect_equal("H5Dread", *conversion, elements, ours, theirs);

  const host::Id written(h5_, create(target, earlier));
  ASSERT_GE(H5Dwrite(written.get(), source, H5S_ALL, H5S_ALL, H5P_DEFAULT, elements.data()), 0);
  ASSERT_GE(H5Dread(written.get(), target, H5S_ALL, H5S_ALL, H5P_DEFAULT, theirs.data()), 0);
  expect_equal("H5Dwrite", *conversion, elements, ours, theirs);
}

void TypeTest::expect_as_hdf5(hid_t source, hid_t target, std::size_t count) {
  const Buffer elements = values(source, count);
  expect_as_convert(source, target, elements);
  if (!HasFatalFailure()) expect_as_read_and_write(source, target, elements);
}

}  // namespace h5jet::describe
