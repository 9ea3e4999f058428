// The open sources of one virtual dataset.
//
// HDF5 opens a mapping's source when a call first reaches it, and keeps it until the virtual dataset closes. That
// shows: the file stays locked, and stays readable if it is deleted. So this class does the same, and opens no file
// that stock HDF5 would not have open. Where HDF5 opens one as well, for a native call, the two share one descriptor.
//
// It departs from that near the limit on open files, where HDF5 silently gives fill values. It then closes the sources
// that it opened last.
#pragma once

#include <chrono>
#include <memory>
#include <unordered_map>
#include <vector>

#include "connector/dataset/virtual/source_opener.h"

namespace h5jet::dataset {

class SourceSet {
 public:
  struct Source {
    void* handle = nullptr;  // null once it is closed
    catalog::DatasetPtr dataset;
  };

  enum class State : std::uint8_t {
    kOpen,
    kMissing,
    kNeedsRoom,  // call `make_room`, and try again
    kLeftToHdf5,
  };

  // The caller has muted HDF5's error printing.
  SourceSet(Context& context, const catalog::Dataset& parent, const describe::VirtualDataset& description);
  SourceSet(const SourceSet&) = delete;
  SourceSet& operator=(const SourceSet&) = delete;
  ~SourceSet();

  // Call at the start of each read or write. Within one, a name is looked up only once.
  void begin_call() noexcept { ++call_; }

  // For a mapping that the call reaches.
  State open(std::size_t mapping);
  // Closes some sources, so nothing may be reading them.
  void make_room() noexcept;

  // These are for a mapping that is open.
  [[nodiscard]] const Source& source(std::size_t mapping) const { return *bindings_[mapping].source; }
  // What it selects in its source, whose grid is given. Null if HDF5 might refuse that.
  const layout::Hyperslab* selection(std::size_t mapping, const layout::Grid& grid);

  // The likely source of a mapping that no call has reached yet. Null if that would take a file that is not open.
  const Source* open_ahead(std::size_t mapping);

  // Warns the sources that are themselves virtual. Throws Error if one of them has lost a file.
  void before_native_transfer();
  // A native call from that time on may have made HDF5 open the sources of the mappings that a box reaches.
  void note_native_call(const layout::Box& bounds, std::chrono::nanoseconds time);

  // HDF5 opens a source by its name. So this gives the name of a file that a native call on the box would need, and
  // that h5jet opened under a name that no longer leads to it.
  [[nodiscard]] std::optional<std::string> lost_file(const layout::Box& bounds) const;
  // A native call is sure to have reached this mapping.
  void note_opened_by_hdf5(std::size_t mapping) { bindings_[mapping].is_open_in_hdf5 = true; }

  [[nodiscard]] bool has_writable_source() const;

  // Whether HDF5 could run out of descriptors, so that it matters which sources it has open.
  [[nodiscard]] bool is_near_descriptor_limit() const;
  // Closes every source but the virtual ones, and has HDF5 open those that it would have open on stock, in the same
  // order. The mappings of a lost file are left out, and stay lost.
  void hand_over(hid_t type) noexcept;
  // Whether it has lost or virtual sources, which native calls must still be checked for.
  [[nodiscard]] bool matters_after_hand_over() const;
  // For a refresh in a read-only file, which HDF5 does differently for a dataset that is open twice.
  void close_virtual_sources() noexcept;

 private:
  using SourcePtr = std::shared_ptr<Source>;

  // One for each mapping.
  struct Binding {
    SourcePtr source;
    layout::Hyperslab whole_source;  // at the extent that it first had, if the mapping selects all of it
    bool was_opened = false;
    bool is_open_in_hdf5 = false;
    bool is_lost = false;  // neither h5jet nor HDF5 has the source that stock HDF5 would have
    std::optional<std::chrono::nanoseconds> first_native_call;
  };

  // One for each name.
  struct Lookup {
    SourcePtr source;  // null if it was missing
    std::uint64_t call = 0;
  };

  State look_up(std::size_t name);
  SourcePtr adopt(void* handle, const describe::SourceName& name);
  bool keep_if_virtual(void* handle);
  [[nodiscard]] const describe::SourceName& name_of(std::size_t mapping) const {
    return description_.sources[description_.mappings[mapping].source];
  }
  [[nodiscard]] bool may_differ_from_hdf5(const Binding& binding, const Source* found) const;
  [[nodiscard]] bool is_out_of_hdf5s_reach(std::size_t mapping) const;
  void close_all() noexcept;
  void close(Source& source) noexcept;
  void read_one_element(std::size_t mapping, hid_t type) const;

  Context& context_;
  const catalog::Dataset& parent_;
  const describe::VirtualDataset& description_;
  SourceOpener opener_;
  std::size_t other_files_;  // that the mappings name

  std::uint64_t call_ = 0;
  std::vector<Binding> bindings_;
  std::vector<Lookup> lookups_;
  std::vector<std::size_t> opened_mappings_;  // in order, since the last `hand_over`

  std::unordered_map<const catalog::Dataset*, SourcePtr> open_;
  std::vector<SourcePtr> in_other_files_;                           // the open ones, in order
  std::unordered_map<std::string_view, SourcePtr> latest_in_file_;  // by the file's name in the mappings
  std::vector<Source> virtual_sources_;  // never read; open so that their DatasetIo lasts as long as in HDF5
};

}  // namespace h5jet::dataset
