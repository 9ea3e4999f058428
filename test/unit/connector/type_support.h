// Datatypes, values and comparisons with libhdf5 for the tests of plan_conversion.
#pragma once

#include <gtest/gtest.h>

#include <cstddef>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "connector/describe/type.h"

namespace h5jet::describe {

using Buffer = std::vector<std::byte>;

struct Field {
  std::string name;
  std::size_t offset = 0;
  hid_t type = H5I_INVALID_HID;
};

// Runs on the first libhdf5 in the process, so LD_PRELOAD can choose another. Types live until the test ends.
class TypeTest : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  hid_t own(hid_t type);
  hid_t number(const std::string& name);  // as NumPy writes it: "<f4", ">u2"
  hid_t text(std::size_t size, H5T_str_t padding);
  hid_t array(hid_t element, const std::vector<hsize_t>& shape);
  hid_t enumeration(const std::string& base, const std::vector<std::pair<std::string, int>>& members);
  hid_t compound(std::size_t size, const std::vector<Field>& fields);

  std::size_t below(std::size_t bound) { return random_() % bound; }
  Buffer noise(std::size_t size);
  Buffer values(hid_t type, std::size_t count);  // rich in edge values

  // Also checks that no identifier is left open.
  std::optional<record::Conversion> plan(hid_t source, hid_t target);

  // Each expects the pair to be planned, and equal to HDF5 over a target of noise.
  void expect_as_convert(hid_t source, hid_t target, const Buffer& elements);
  void expect_as_read_and_write(hid_t source, hid_t target, const Buffer& elements);
  void expect_as_hdf5(hid_t source, hid_t target, std::size_t count = 700);

  host::Api h5_;
  std::mt19937_64 random_;

 private:
  void fill(hid_t type, std::byte* first, std::size_t stride, std::size_t count);

  std::vector<hid_t> owned_;
};

}  // namespace h5jet::describe
