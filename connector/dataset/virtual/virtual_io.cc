#include "connector/dataset/virtual/virtual_io.h"

#include <set>

#include "base/settings.h"
#include "connector/dataset/commit.h"
#include "connector/dataset/open.h"
#include "connector/dataset/room.h"
#include "connector/dataset/virtual/rows.h"
#include "connector/dataset/virtual/source_prefetcher.h"
#include "connector/dataset/virtual/virtual_read.h"
#include "connector/describe/transfer.h"
#include "connector/host/errors.h"
#include "connector/host/shortcuts.h"
#include "engine/read/prefault.h"

namespace h5jet::dataset {
namespace {

// Describing the mappings takes time for each, which a program that reads a little would never get back. So unless they
// are few, it waits until HDF5 has spent about as long on the program's calls, or would on the present one.
constexpr std::size_t kFewMappings = 32;
// In the time that describing one mapping takes, HDF5 reads this many elements, or visits this many mappings.
constexpr std::uint64_t kElementsPerMapping = 1024;
constexpr std::uint64_t kVisitsPerMapping = 16;

// After this many reads that opened a source in vain, h5jet stops opening them.
constexpr unsigned kMostRefusalsInARow = 16;

// None for H5S_ALL, or if they cannot be found.
std::optional<layout::Box> bounds_of(const host::Api& h5, hid_t id) {
  const host::Dataspace space(h5, id);
  if (!space || space.selected_elements() <= 0) return std::nullopt;
  layout::Box box;
  layout::Coordinates last;
  box.rank = space.extent(last.data());
  if (!describe::is_projected_plainly(h5, id) || !space.bounds(box.start.data(), last.data())) return std::nullopt;
  for (int d = 0; d < box.rank; ++d) {
    box.step[d] = 1;
    box.count[d] = last[d] - box.start[d] + 1;
  }
  return box;
}

// The mappings that a call reaches, in ascending order. Empty on an error.
std::optional<std::set<std::size_t>> mappings_reached(const host::Api& h5, const describe::VirtualDataset& description,
                                                      const describe::Selections& selections) {
  std::set<std::size_t> reached;
  if (!selections.file.is_box) {
    RowCursor rows(h5, description, selections);
    while (rows.next()) {
      for (const RowCursor::Stretch& stretch : rows.stretches()) reached.insert(stretch.mapping);
    }
    return rows.is_complete() ? std::optional(reached) : std::nullopt;
  }
  const layout::Box& box = selections.file.box;
  const layout::Hyperslab selected = layout::hyperslab_of(box);
  std::vector<std::size_t> near;
  description.targets.find(box, near);
  for (const std::size_t mapping : near) {
    if (layout::intersect(selected, description.targets[mapping])) reached.insert(mapping);
  }
  return reached;
}

void refuse_lost_sources(const SourceSet& sources, const layout::Box& reach) {
  if (const std::optional<std::string> name = sources.lost_file(reach)) {
    throw Error("h5jet cannot pass this call to HDF5, because the source file \"" + *name +
                "\" was removed or replaced after it was read, or the working folder has changed; open the virtual "
                "dataset again");
  }
}

}  // namespace

struct VirtualIo::Served {
  Served(Context& context, const catalog::Dataset& dataset, describe::VirtualDataset described, hid_t type)
      : description(std::move(described)),
        conversions(context, context.types().copy_of(context.h5(), type), context.h5().H5Tget_size(type)),
        sources(context, dataset, description),
        prefetcher(context, description, sources) {}

  describe::VirtualDataset description;
  Conversions conversions;
  Overlaps overlaps{description.targets};
  SourceSet sources;
  SourcePrefetcher prefetcher;

  // For this object's own memory.
  cache::Reservation state_share;
  cache::Reservation state_reservation;
};

VirtualIo::VirtualIo(Context& context, const catalog::Dataset& dataset, hid_t dcpl)
    : context_(context), dataset_(dataset) {
  context.note_virtual_dataset();
  const host::ErrorStackGuard error_guard(context.h5());
  context.h5().H5Pget_virtual_count(dcpl, &mapping_count_);
}

VirtualIo::~VirtualIo() = default;

// HDF5 keeps its sources open through a resize, and through most refreshes. A new object would not know that, and would
// look them up by name. Nor would it know of a lost source. A refresh that does close the dataset ends in `closed`.
bool VirtualIo::outlasts_reload() noexcept {
  if (dataset_.handles.empty()) return false;
  leave_to_hdf5();
  if (served_ && !is_in_writable_file()) served_->sources.close_virtual_sources();
  return refuses_everything_.has_value();
}

bool VirtualIo::closed() noexcept {
  served_.reset();
  return false;
}

void VirtualIo::before_link_change() noexcept {
  if (refuses_everything_ || (!served_ && !early_calls_)) return;
  const host::ErrorStackGuard error_guard(context_.h5());
  if (is_in_writable_file() || (served_ && served_->sources.has_writable_source())) leave_to_hdf5();
}

bool VirtualIo::is_in_writable_file() const noexcept {
  const host::ErrorStackGuard error_guard(context_.h5());
  const std::optional<unsigned> intent = context_.native(dataset_.handles.front()).file().intent();
  return (intent.value_or(describe::kWritable) & describe::kWritable) != 0;
}

// From now on only HDF5 knows which dataset each mapping leads to, unless no call has reached one yet.
void VirtualIo::leave_to_hdf5() noexcept {
  if (refuses_everything_ || (!served_ && !early_calls_)) return;
  refuses_everything_ = Reason::virtual_dataset;
  if (!served_) return;
  hand_over_sources();
  if (!served_->sources.matters_after_hand_over()) served_.reset();
}

void VirtualIo::hand_over_sources() noexcept {
  const host::ErrorStackGuard error_guard(context_.h5());
  served_->sources.hand_over(host::Id(context_.h5(), context_.native(dataset_.handles.front()).type()).get());
}

std::optional<Reason> VirtualIo::refusal_of_file() const {
  if (!context_.h5().has(host::Feature::kVirtual)) return Reason::untested_hdf5;
  if (dataset_.file->description->driver == describe::Driver::kMpi) return Reason::virtual_dataset;
  const host::NativeFile file = context_.native(dataset_.handles.front()).file();
  if (const std::optional<Reason> refusal = describe::describe_access(file).refuses_reads) return refusal;
  // Each H5Drefresh would discard the description, and hand the sources over.
  if ((file.intent().value_or(describe::kSwmr) & describe::kSwmr) != 0) return Reason::swmr;
  return std::nullopt;
}

// An estimate of HDF5's time for a call, as the number of mappings that could be described meanwhile.
std::uint64_t VirtualIo::work_of(const Request& request) const {
  const host::Dataspace space(context_.h5(), request.file_space);
  if (!space || space.selection_kind() == H5S_SEL_ALL) return mapping_count_;
  const std::uint64_t visits = context_.library().capabilities.indexes_mappings ? 0 : mapping_count_;
  return 1 + (visits / kVisitsPerMapping) + (std::max<hssize_t>(space.selected_elements(), 0) / kElementsPerMapping);
}

std::optional<Reason> VirtualIo::describe_if_worthwhile(const Request& request) {
  if (served_ || refuses_everything_) return refuses_everything_;
  if (mapping_count_ > kFewMappings && early_work_ + work_of(request) < mapping_count_) return Reason::virtual_dataset;
  const host::ErrorStackGuard error_guard(context_.h5());
  refuses_everything_ = refusal_of_file();
  if (!refuses_everything_) refuses_everything_ = describe();
  return refuses_everything_;
}

std::optional<Reason> VirtualIo::describe() {
  const host::NativeDataset native = context_.native(dataset_.handles.front());
  const host::Id dcpl(context_.h5(), native.copy_dcpl());
  const host::Id type(context_.h5(), native.type());
  if (!type) return Reason::conversion;
  auto described =
      describe::describe_virtual_dataset(context_.h5(), dcpl.get(), type.get(), [&] { return native.space(); });
  if (const Reason* refusal = std::get_if<Reason>(&described)) return *refusal;
  auto& description = std::get<describe::VirtualDataset>(described);

  cache::Cache& cache = context_.cache();
  const std::size_t bytes = description.bytes();
  if (bytes > cache.state_quota().limit()) return Reason::budget;
  served_ = std::make_unique<Served>(context_, dataset_, std::move(description), type.get());
  if (served_->state_share.grow(cache.state_quota(), bytes)) cache.reserve(served_->state_reservation, bytes);
  if (early_calls_) note_native_calls(*early_calls_);
  return std::nullopt;
}

std::optional<Reason> VirtualIo::check(const Request& request, ConversionPtr& conversion,
                                       describe::Selections& selections) {
  if (request.direction == Direction::kWrite || refusals_in_a_row_ >= kMostRefusalsInARow)
    return Reason::virtual_dataset;
  if (const std::optional<Reason> refusal = describe_if_worthwhile(request)) return refusal;
  conversion = served_->conversions.find(request);
  if (!conversion || !conversion->suits_this_thread()) return Reason::conversion;
  if (const auto refusal = describe::refuse_transfer(context_.library(), request.dxpl, *conversion)) return refusal;
  const host::Api& h5 = context_.h5();
  const bool selected = request.buffer != nullptr &&
                        describe::describe_selections(h5, served_->description.grid, request.file_space,
                                                      request.memory_space, selections) &&
                        describe::is_projected_plainly(h5, request.file_space) &&
                        describe::is_projected_plainly(h5, request.memory_space);
  return selected ? std::nullopt : std::optional(Reason::selection);
}

std::optional<Reason> VirtualIo::refusal_of(const Request& request) {
  ConversionPtr conversion;
  describe::Selections selections;
  return check(request, conversion, selections);
}

std::optional<Reason> VirtualIo::transfer(const Request& request) {
  ConversionPtr conversion;
  describe::Selections selections;
  if (const std::optional<Reason> refusal = check(request, conversion, selections)) return refusal;

  if (selections.memory.is_everything()) {
    engine::prefault(context_.runtime().cpu_workers(),
                     {static_cast<std::byte*>(request.buffer), selections.memory.elements * conversion->target_size()});
  }
  Served& served = *served_;
  const std::optional<Reason> refusal =
      VirtualRead(context_, {served.description, served.overlaps, served.sources}, request, selections, *conversion)
          .run();
  refusals_in_a_row_ = refusal ? refusals_in_a_row_ + 1 : 0;
  if (!refusal && selections.file.is_box && settings().read_ahead) served.prefetcher.observe(selections.file.box);
  return refusal;
}

void VirtualIo::before_native_transfer(const Request& request, Reason reason) {
  const bool writes = request.direction == Direction::kWrite;
  if (writes) {
    if (!context_.write_behind().empty()) secure_room_before_native_write(context_, *dataset_.file, request);
    dataset_.file->writes.note_write();
  }
  commit_everything(context_, context_.native(request.handle).object());
  if (served_) check_source_files(request);
  if (writes && !prepare_sources_for_write(request, reason)) context_.note_virtual_write();
  if (served_) served_->sources.before_native_transfer();
  if (refuses_everything_) return;

  const host::ErrorStackGuard error_guard(context_.h5());
  if (!served_) early_work_ += work_of(request);
  note_native_calls({.bounds = bounds_of(context_.h5(), request.file_space),
                     .time = std::chrono::system_clock::now().time_since_epoch()});
  if (served_ && served_->sources.is_near_descriptor_limit()) hand_over_sources();
}

// HDF5 shares one set of open sources between the program's handle and the outer dataset, and h5jet cannot see which
// of them the outer one's calls open.
void VirtualIo::before_nested_transfer() {
  leave_to_hdf5();
  if (!refuses_everything_) refuses_everything_ = Reason::virtual_dataset;
  if (served_) refuse_lost_sources(served_->sources, served_->description.grid.box_of(0));
}

// Stock HDF5 would still have the old file open. It would now take the new one, or give fill values.
void VirtualIo::check_source_files(const Request& request) {
  const host::Api& h5 = context_.h5();
  const host::ErrorStackGuard error_guard(h5);
  const layout::Grid& grid = served_->description.grid;
  const std::optional<layout::Box> bounds = bounds_of(h5, request.file_space);
  const layout::Box reach = bounds && bounds->rank == grid.rank() ? *bounds : grid.box_of(0);
  refuse_lost_sources(served_->sources, reach);
  describe::Selections selections;
  if (!describe::describe_selections(h5, grid, request.file_space, request.memory_space, selections) ||
      !selections.file.is_box || !describe::is_projected_plainly(h5, request.file_space)) {
    return;
  }
  for (const std::size_t mapping :
       mappings_reached(h5, served_->description, selections).value_or(std::set<std::size_t>{}))
    served_->sources.note_opened_by_hdf5(mapping);
}

// False if it is not certain which datasets the write reaches.
bool VirtualIo::prepare_sources_for_write(const Request& request, Reason reason) {
  if (describe_if_worthwhile(request)) return false;
  const host::Api& h5 = context_.h5();
  describe::Selections selections;
  if (!describe::describe_selections(h5, served_->description.grid, request.file_space, request.memory_space,
                                     selections) ||
      !describe::is_projected_plainly(h5, request.file_space)) {
    return false;
  }
  const std::optional<std::set<std::size_t>> reached = mappings_reached(h5, served_->description, selections);
  if (!reached) return false;

  SourceSet& sources = served_->sources;
  sources.begin_call();
  // All are opened first, since noting a write to one would cast doubt on the others in its file.
  std::set<const SourceSet::Source*> written;
  for (const std::size_t mapping : *reached) {
    if (sources.open(mapping) != SourceSet::State::kOpen) return false;
    written.insert(&sources.source(mapping));
  }
  for (const SourceSet::Source* source : written) {
    Request of_source = request;  // its selection tells how much is written at most
    of_source.handle = source->handle;
    io_of(context_, *source->dataset)->before_native_transfer(of_source, reason);
  }
  return true;
}

void VirtualIo::NativeCalls::include(const NativeCalls& later) {
  if (!later.bounds || (bounds && bounds->rank != later.bounds->rank)) bounds.reset();
  for (int d = 0; bounds && d < bounds->rank; ++d) {
    const std::uint64_t last = std::max(bounds->last(d), later.bounds->last(d));
    bounds->start[d] = std::min(bounds->start[d], later.bounds->start[d]);
    bounds->count[d] = last - bounds->start[d] + 1;
  }
}

void VirtualIo::note_native_calls(const NativeCalls& calls) {
  if (served_) {
    const layout::Grid& grid = served_->description.grid;
    const bool is_bounded = calls.bounds && calls.bounds->rank == grid.rank();
    served_->sources.note_native_call(is_bounded ? *calls.bounds : grid.box_of(0), calls.time);
  } else if (early_calls_) {
    early_calls_->include(calls);
  } else {
    early_calls_ = calls;
  }
}

}  // namespace h5jet::dataset
