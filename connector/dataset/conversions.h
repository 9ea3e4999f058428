// The conversions between one dataset's type and the memory types that the program has used with it.
#pragma once

#include <memory>
#include <vector>

#include "connector/dataset/context.h"
#include "connector/dataset/dataset_io.h"
#include "record/conversion.h"

namespace h5jet::dataset {

using ConversionPtr = std::shared_ptr<const record::Conversion>;

class Conversions {
 public:
  // `file_type` is from KnownTypes, or negative if there was no room for it there.
  Conversions(Context& context, hid_t file_type, std::size_t element_size)
      : context_(context), file_type_(file_type), element_size_(element_size) {}

  // Null if h5jet cannot convert exactly as HDF5 does.
  ConversionPtr find(const Request& request);

 private:
  // Changes when the program registers a conversion function that could apply to a pair of types.
  struct Functions {
    H5T_conv_t for_pair = nullptr;
    std::uint64_t registrations = 0;  // these may be for members of the types
    friend bool operator==(const Functions&, const Functions&) = default;
  };

  struct Planned {
    hid_t memory_type;
    Direction direction;
    ConversionPtr conversion;
    Functions functions{};  // when it was planned; unset for an identity or a refusal, which always hold
  };

  Functions functions_for(const Request& request);

  void remember(Planned planned);

  Context& context_;
  hid_t file_type_;
  std::size_t element_size_;
  std::vector<Planned> planned_;
};

}  // namespace h5jet::dataset
