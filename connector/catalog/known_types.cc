#include "connector/catalog/known_types.h"

#include <utility>

#include "base/bytes.h"
#include "connector/host/shortcuts.h"

namespace h5jet::catalog {
namespace {

constexpr std::size_t kMostBytes = 256 * kKiB;
constexpr std::size_t kBytesPerType = 256;
constexpr std::size_t kShortEncoding = 32;  // room for any number

}  // namespace

hid_t KnownTypes::copy_of(const host::Api& h5, hid_t type) {
  if (latest_ < 0 || !host::is_same_type(h5, latest_, type)) latest_ = find_or_copy(h5, type);
  return latest_;
}

hid_t KnownTypes::find_or_copy(const host::Api& h5, hid_t type) {
  // HDF5 either encodes or raises `size` to what it needs. An encoding tells its own length, so padding does no harm.
  std::size_t size = kShortEncoding;
  std::string encoding;
  while (encoding.size() < size) {
    encoding.resize(size);
    if (h5.H5Tencode(type, encoding.data(), &size) < 0) return H5I_INVALID_HID;
  }
  if (const auto found = by_encoding_.find(encoding); found != by_encoding_.end()) return found->second;
  if (bytes_ + size > kMostBytes) return H5I_INVALID_HID;

  hid_t& copy = by_encoding_[std::move(encoding)];
  bytes_ += size + kBytesPerType;
  copy = h5.H5Tcopy(type);
  if (copy >= 0 && h5.H5Tlock(copy) < 0) h5.H5Idec_ref(std::exchange(copy, H5I_INVALID_HID));
  return copy;
}

// H5Tregister sets `recalc` on every conversion path. The path from a type to itself never reads or clears it.
std::uint64_t KnownTypes::count_registrations(const host::Api& h5, hid_t any_type) {
  H5T_cdata_t* no_op = nullptr;
  if (h5.H5Tfind(any_type, any_type, &no_op) == nullptr || std::exchange(no_op->recalc, false)) ++registrations_;
  return registrations_;
}

}  // namespace h5jet::catalog
