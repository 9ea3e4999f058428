// A dataset's elements as an array of the engine's, for a layout that reads them on its behalf, as a virtual dataset
// does for its sources.
//
// A read asks `refusal_of_reads` and `conversion_for` once. For each plan over `grid()` it then calls `before_read`,
// passes `array()` to `engine::read`, and calls `after_read`.
#pragma once

#include <optional>

#include "connector/dataset/conversions.h"
#include "engine/read/read.h"

namespace h5jet::dataset {

class ArraySource {
 public:
  // Why only HDF5 can read the dataset at present, if so.
  virtual std::optional<Reason> refusal_of_reads() = 0;
  // From the dataset's type to the request's memory type, or null. `request.handle` is a handle of this dataset.
  virtual ConversionPtr conversion_for(const Request& request) = 0;

  [[nodiscard]] virtual const layout::Grid& grid() const = 0;
  virtual engine::Array& array() = 0;
  [[nodiscard]] virtual float w0() const = 0;

  // Makes sure that nothing cached is staler than stock HDF5's answer would be.
  virtual std::optional<Reason> before_read(const layout::Plan& plan) = 0;
  // `box` is the file selection, if the plan is of one whole box. Prefetching follows those.
  virtual void after_read(const engine::ReadTally& tally, const layout::Plan& plan, const layout::Box* box) = 0;

  // Starts to load the chunks of a box that the program is expected to read, as far as prefetching may.
  virtual void prefetch(const layout::Box& box) noexcept = 0;

 protected:
  ~ArraySource() = default;
};

}  // namespace h5jet::dataset
