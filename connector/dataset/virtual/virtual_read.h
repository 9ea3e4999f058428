// One read of a virtual dataset: projects its selection onto the sources, reads them, and then fills the rest.
//
// A strided box becomes a box in each source, where the mappings allow it. Anything else goes a row at a time.
//
// After a refusal the native connector does the whole call again, and may leave elements of the buffer alone. So
// nothing is written that HDF5 would not write, and fill values come last.
#pragma once

#include <unordered_set>

#include "connector/dataset/virtual/overlaps.h"
#include "connector/dataset/virtual/read_batch.h"
#include "connector/describe/selection.h"

namespace h5jet::dataset {

class VirtualRead {
 public:
  struct Dataset {
    const describe::VirtualDataset& description;
    Overlaps& overlaps;
    SourceSet& sources;
  };

  // `conversion` is from the virtual dataset's own type. Only its fill value takes that.
  VirtualRead(Context& context, const Dataset& dataset, const Request& request, const describe::Selections& selections,
              const record::Conversion& conversion);

  std::optional<Reason> run();

 private:
  // A mapping's source, ready for the batch.
  struct Reached {
    ReadBatch::Member* member = nullptr;  // null if the source is missing
    const layout::Hyperslab* selection = nullptr;
  };

  std::optional<Reason> add_all();
  // Resets `whole_` and stops at a mapping that turns a box into something else.
  std::optional<Reason> add_boxes();
  std::optional<Reason> add_rows();
  std::optional<Reason> reach(std::size_t mapping, Reached& reached);

  std::optional<Reason> fill_rest();
  std::optional<Reason> fill_rows(const std::byte* element) const;
  void fill_box(const layout::PlacedBox& placed, const std::byte* element) const;

  Context& context_;
  const describe::VirtualDataset& description_;
  Overlaps& overlaps_;
  SourceSet& sources_;
  const Request& request_;
  const describe::Selections& selections_;
  const record::Conversion& conversion_;

  std::optional<layout::PlacedBox> whole_;  // the call, if it is read by boxes
  ReadBatch batch_;
  std::uint64_t read_elements_ = 0;
  std::uint64_t missing_elements_ = 0;
  std::unordered_set<std::size_t> missing_;  // the mappings whose sources are
};

}  // namespace h5jet::dataset
