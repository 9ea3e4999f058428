#include "connector/catalog/known_types.h"

#include <utility>

#include "base/bytes.h"

namespace h5jet::catalog {
namespace {

constexpr std::size_t kMostBytes = 256 * kKiB;
constexpr std::size_t kBytesPerType = 256;

}  // namespace

hid_t KnownTypes::copy_of(const host::Api& h5, hid_t type) {
  std::size_t size = 0;
  if (h5.H5Tencode(type, nullptr, &size) < 0) return H5I_INVALID_HID;
  std::string encoding(size, '\0');
  if (h5.H5Tencode(type, encoding.data(), &size) < 0) return H5I_INVALID_HID;
  if (const auto found = by_encoding_.find(encoding); found != by_encoding_.end()) return found->second;
  if (bytes_ + size > kMostBytes) return H5I_INVALID_HID;

  hid_t& copy = by_encoding_[std::move(encoding)];
  bytes_ += size + kBytesPerType;
  copy = h5.H5Tcopy(type);
  if (copy >= 0 && h5.H5Tlock(copy) < 0) h5.H5Idec_ref(std::exchange(copy, H5I_INVALID_HID));
  return copy;
}

}  // namespace h5jet::catalog
