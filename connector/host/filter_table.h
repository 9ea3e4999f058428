// HDF5's table of registered filters.
//
// H5Zregister replaces an entry without telling anyone, and the public interface shows only whether an id has one. So
// this reads the table through H5Z_find, which takes no lock: use it only in a callback, or where no other thread can
// be inside HDF5.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/bytes.h"
#include "connector/host/api.h"

namespace h5jet::host {

// A copy of one entry.
class RegisteredFilter {
 public:
  using Output = std::optional<std::vector<std::byte>>;  // empty if the filter fails

  RegisteredFilter(const Api& h5, const H5Z_class2_t& entry) : h5_(&h5), entry_(entry) {}

  [[nodiscard]] bool can_encode() const { return entry_.encoder_present != 0; }
  [[nodiscard]] bool can_decode() const { return entry_.decoder_present != 0; }
  [[nodiscard]] const char* name() const { return entry_.name == nullptr ? "" : entry_.name; }

  // These call the filter as HDF5 does for a chunk, with `parameters` as a file stores them. No dataset is needed, and
  // HDF5 would create none for a filter that cannot encode. The filter may leave errors on the stack.
  [[nodiscard]] Output encode(std::span<const unsigned> parameters, ConstBytes chunk) const;
  [[nodiscard]] Output decode(std::span<const unsigned> parameters, ConstBytes stored) const;

  bool operator==(const RegisteredFilter& other) const {
    return entry_.filter == other.entry_.filter && entry_.name == other.entry_.name &&
           can_encode() == other.can_encode() && can_decode() == other.can_decode();
  }

 private:
  [[nodiscard]] Output run(unsigned flags, std::span<const unsigned> parameters, ConstBytes input) const;

  const Api* h5_;
  H5Z_class2_t entry_;
};

class FilterTable {
 public:
  explicit FilterTable(const Api& h5);

  // False on an untested version, and in a build of HDF5 that exports only its public functions.
  [[nodiscard]] bool is_readable() const { return h5_.find_filter != nullptr; }

  // For a readable table. Loads the filter's plugin if need be, as a read or write would, and leaves no error.
  [[nodiscard]] std::optional<RegisteredFilter> find(unsigned id) const;

 private:
  [[nodiscard]] const H5Z_class2_t* look_up(H5Z_filter_t id) const;

  const Api& h5_;
  bool returns_entry_ = false;  // as H5Z_find did before it got an output argument
};

}  // namespace h5jet::host
