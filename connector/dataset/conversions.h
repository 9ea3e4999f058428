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
  struct Planned {
    hid_t memory_type;
    Direction direction;
    ConversionPtr conversion;
  };

  void remember(Planned planned);

  Context& context_;
  hid_t file_type_;
  std::size_t element_size_;
  std::vector<Planned> planned_;
};

}  // namespace h5jet::dataset
