// The wrap context, from which HDF5 learns the connector of the identifiers that it makes inside a call.
//
// HDF5 sets one up for each call on an object, but before 1.14.5 not for H5Aclose. Without one, a visit of objects or
// links fails and leaks the group that it had opened, which keeps the file open and locked for good.
#pragma once

#include "connector/host/native.h"

namespace h5jet::driver {

// Ensures a wrap context while the last object of `file` is closing, if that is possible.
class WrapContext {
 public:
  explicit WrapContext(const host::NativeFile& file);
  WrapContext(const WrapContext&) = delete;
  WrapContext& operator=(const WrapContext&) = delete;
  ~WrapContext();

  explicit operator bool() const { return source_ != Source::kNone; }

 private:
  enum class Source : std::uint8_t { kNone, kHdf5, kH5jet };

  const host::Api& h5_;
  Source source_ = Source::kHdf5;
};

}  // namespace h5jet::driver
