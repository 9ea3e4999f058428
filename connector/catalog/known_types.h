// Lasting copies of the types that a program uses, so that each read can recognise its memory type cheaply.
#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>

#include "connector/host/api.h"

namespace h5jet::catalog {

// The copies are locked, because a program that counts its open objects would see any others. A locked type stays
// until the library closes, so equal types share a copy and their number is limited.
class KnownTypes {
 public:
  // Negative if there is no room.
  hid_t copy_of(const host::Api& h5, hid_t type);

  // Rises whenever the program has registered a hard conversion function since the last call. `any_type` must be valid.
  std::uint64_t count_registrations(const host::Api& h5, hid_t any_type);

 private:
  hid_t find_or_copy(const host::Api& h5, hid_t type);

  std::unordered_map<std::string, hid_t> by_encoding_;
  std::size_t bytes_ = 0;
  std::uint64_t registrations_ = 0;
  hid_t latest_ = H5I_INVALID_HID;  // comparing costs far less than encoding
};

}  // namespace h5jet::catalog
