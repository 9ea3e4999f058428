#include "connector/dataset/virtual/source_set.h"

#include <algorithm>
#include <unordered_set>

#include "base/file_watch.h"
#include "connector/dataset/commit.h"
#include "connector/dataset/open.h"
#include "connector/host/descriptors.h"
#include "connector/host/errors.h"

namespace h5jet::dataset {
namespace {

constexpr std::uint64_t kReserveDivisor = 8;  // this share of the descriptors is left to the program
constexpr std::size_t kClosedAtOnce = 32;

bool is_open(const std::shared_ptr<SourceSet::Source>& source) { return source && source->handle != nullptr; }

std::size_t count_other_files(const describe::VirtualDataset& description) {
  std::unordered_set<std::string_view> names;
  for (const describe::SourceName& name : description.sources) {
    if (!name.is_in_same_file()) names.insert(name.file);
  }
  return names.size();
}

}  // namespace

SourceSet::SourceSet(Context& context, const catalog::Dataset& parent, const describe::VirtualDataset& description)
    : context_(context),
      parent_(parent),
      description_(description),
      opener_(context, parent),
      other_files_(count_other_files(description)),
      bindings_(description.mappings.size()),
      lookups_(description.sources.size()) {}

SourceSet::~SourceSet() {
  close_all();
  close_virtual_sources();
}

SourceSet::State SourceSet::open(std::size_t mapping) {
  Binding& binding = bindings_[mapping];
  if (is_open(binding.source)) return State::kOpen;
  if (binding.is_lost) return State::kLeftToHdf5;  // where `lost_file` stops the call
  const std::size_t name = description_.mappings[mapping].source;
  const Lookup& lookup = lookups_[name];
  if (lookup.call != call_ || (lookup.source && !is_open(lookup.source))) {
    if (const State state = look_up(name); state != State::kOpen && state != State::kMissing) return state;
  }
  if (may_differ_from_hdf5(binding, lookup.source.get())) return State::kLeftToHdf5;
  if (!lookup.source) return State::kMissing;
  if (!binding.was_opened) opened_mappings_.push_back(mapping);
  binding.was_opened = true;
  binding.source = lookup.source;
  return State::kOpen;
}

SourceSet::State SourceSet::look_up(std::size_t name) {
  const describe::SourceName& wanted = description_.sources[name];
  if (!wanted.is_in_same_file()) {
    const host::Descriptors descriptors = host::count_descriptors();
    if (descriptors.spare <= descriptors.limit / kReserveDivisor && !in_other_files_.empty()) return State::kNeedsRoom;
    if (descriptors.spare == 0) return State::kLeftToHdf5;
  }
  const host::ErrorStackGuard error_guard(context_.h5());
  const SourceOpener::Opened opened = opener_.open(wanted);
  if (opened.handle != nullptr && keep_if_virtual(opened.handle)) return State::kLeftToHdf5;
  SourcePtr source = opened.handle != nullptr ? adopt(opened.handle, wanted) : nullptr;
  if (!source && !opened.is_missing) return State::kLeftToHdf5;
  lookups_[name] = {.source = std::move(source), .call = call_};
  return opened.is_missing ? State::kMissing : State::kOpen;
}

// This makes no cycle of handles: the call now goes native, and a source that is warned of that opens nothing more.
bool SourceSet::keep_if_virtual(void* handle) {
  try {
    const catalog::DatasetPtr dataset = attach(context_, handle).dataset;
    const bool is_kept = std::ranges::find(virtual_sources_, dataset, &Source::dataset) != virtual_sources_.end();
    if (is_kept || dataset.get() == &parent_ || !io_of(context_, *dataset)->has_sources()) return false;
    virtual_sources_.push_back({.handle = handle, .dataset = dataset});
    return true;
  } catch (...) {
    opener_.close(handle);
    throw;
  }
}

void SourceSet::before_native_transfer() {
  for (const Source& source : virtual_sources_) io_of(context_, *source.dataset)->before_nested_transfer();
}

// Keeps one handle for each dataset. It keeps none for a virtual one, which could in turn keep the parent open.
SourceSet::SourcePtr SourceSet::adopt(void* handle, const describe::SourceName& name) {
  SourcePtr source;
  try {
    const catalog::DatasetPtr dataset = attach(context_, handle).dataset;
    if (const auto known = open_.find(dataset.get()); known != open_.end()) {
      source = known->second;
    } else if (!io_of(context_, *dataset)->has_sources()) {
      source = std::make_shared<Source>(Source{.dataset = dataset});
      if (!name.is_in_same_file()) in_other_files_.push_back(source);
      latest_in_file_[name.file] = source;
      open_.emplace(dataset.get(), source);
      source->handle = handle;
      return source;
    }
  } catch (...) {
    opener_.close(handle);
    throw;
  }
  opener_.close(handle);
  return source;
}

// HDF5 goes on reading what it opened earlier, even if the name has since come to mean something else, or nothing.
// Renaming a file, like writing to it, changes its ctime. A relative name depends on the working folder.
bool SourceSet::may_differ_from_hdf5(const Binding& binding, const Source* found) const {
  if (!binding.first_native_call) return false;
  if (found == nullptr) return true;
  const catalog::File& file = *found->dataset->file;
  if (file.writes.any() || changed_since(file.description->descriptor, *binding.first_native_call)) return true;
  return &file != parent_.file.get() && !context_.native(found->handle).object().file_name().starts_with('/');
}

const layout::Hyperslab* SourceSet::selection(std::size_t mapping, const layout::Grid& grid) {
  const layout::Hyperslab* selected = &description_.mappings[mapping].selection;
  if (selected->empty()) {
    layout::Hyperslab& whole = bindings_[mapping].whole_source;
    if (grid.chunk_count() == 0) return nullptr;
    if (whole.empty()) whole = layout::all_of(grid);
    selected = &whole;
  }
  const bool fits = layout::lies_inside(*selected, grid) &&
                    layout::elements_of(*selected) == layout::elements_of(description_.targets[mapping]);
  return fits ? selected : nullptr;
}

const SourceSet::Source* SourceSet::open_ahead(std::size_t mapping) {
  if (is_open(bindings_[mapping].source)) return bindings_[mapping].source.get();
  const std::size_t name = description_.mappings[mapping].source;
  Lookup& lookup = lookups_[name];
  if (is_open(lookup.source)) return lookup.source.get();

  const describe::SourceName& wanted = description_.sources[name];
  const auto neighbour = latest_in_file_.find(wanted.file);
  const bool has_neighbour = neighbour != latest_in_file_.end() && is_open(neighbour->second);
  if (!has_neighbour && !wanted.is_in_same_file()) return nullptr;
  const host::ErrorStackGuard error_guard(context_.h5());
  // In a writable file, an open dataset would outlast its deletion.
  if (context_.native(parent_.handles.front()).file().intent() != 0U) return nullptr;
  const SourceOpener::Opened opened =
      wanted.is_in_same_file() ? opener_.open(wanted) : opener_.open_beside(neighbour->second->handle, wanted.dataset);
  if (opened.handle == nullptr) return nullptr;
  lookup = {.source = adopt(opened.handle, wanted)};  // in no call, so the read that reaches it looks it up again
  return lookup.source.get();
}

// The newest go, because the oldest are those that stock HDF5 would have, and that a repeated scan needs first.
void SourceSet::make_room() noexcept {
  const host::ErrorStackGuard error_guard(context_.h5());
  for (std::size_t closed = 0; closed < kClosedAtOnce && !in_other_files_.empty(); ++closed) {
    close(*in_other_files_.back());
    in_other_files_.pop_back();
  }
}

void SourceSet::close(Source& source) noexcept {
  if (source.handle == nullptr) return;
  open_.erase(source.dataset.get());
  opener_.close(std::exchange(source.handle, nullptr));
  source.dataset.reset();
}

void SourceSet::close_all() noexcept {
  if (open_.empty()) return;
  const host::ErrorStackGuard error_guard(context_.h5());
  while (!open_.empty()) close(*SourcePtr(open_.begin()->second));
  in_other_files_.clear();
}

void SourceSet::close_virtual_sources() noexcept {
  if (virtual_sources_.empty()) return;
  const host::ErrorStackGuard error_guard(context_.h5());
  for (const Source& source : std::exchange(virtual_sources_, {})) opener_.close(source.handle);
}

void SourceSet::note_native_call(const layout::Box& bounds, std::chrono::nanoseconds time) {
  std::vector<std::size_t> reached;
  description_.targets.find(bounds, reached);
  for (const std::size_t mapping : reached) {
    if (!bindings_[mapping].first_native_call) bindings_[mapping].first_native_call = time;
  }
}

bool SourceSet::is_out_of_hdf5s_reach(std::size_t mapping) const {
  const Binding& binding = bindings_[mapping];
  if (binding.is_lost) return true;
  if (!is_open(binding.source) || binding.is_open_in_hdf5) return false;
  const catalog::File& file = *binding.source->dataset->file;
  const bool is_through_mount = name_of(mapping).is_in_same_file() && context_.catalog().is_mounted(file.number);
  if (&file == parent_.file.get() || is_through_mount) return false;
  const std::string name = context_.native(binding.source->handle).object().file_name();
  return !is_same_file(file.description->descriptor, name.c_str());
}

std::optional<std::string> SourceSet::lost_file(const layout::Box& bounds) const {
  std::vector<std::size_t> reached;
  description_.targets.find(bounds, reached);
  for (const std::size_t mapping : reached) {
    if (is_out_of_hdf5s_reach(mapping)) return name_of(mapping).file;
  }
  return std::nullopt;
}

bool SourceSet::matters_after_hand_over() const {
  return !virtual_sources_.empty() || std::ranges::any_of(bindings_, &Binding::is_lost);
}

bool SourceSet::has_writable_source() const {
  return std::ranges::any_of(open_, [&](const auto& each) {
    const std::optional<unsigned> intent = context_.native(each.second->handle).file().intent();
    return (intent.value_or(describe::kWritable) & describe::kWritable) != 0;
  });
}

bool SourceSet::is_near_descriptor_limit() const {
  return !opened_mappings_.empty() && other_files_ > 0 && host::count_descriptors().spare <= other_files_;
}

void SourceSet::hand_over(hid_t type) noexcept {
  store_everything(context_);
  const host::ErrorStackGuard error_guard(context_.h5());
  try {
    for (const std::size_t mapping : opened_mappings_) bindings_[mapping].is_lost = is_out_of_hdf5s_reach(mapping);
    close_all();
    for (const std::size_t mapping : std::exchange(opened_mappings_, {})) {
      Binding& binding = bindings_[mapping];
      binding.was_opened = false;
      if (binding.is_lost || host::count_descriptors().spare == 0) continue;
      read_one_element(mapping, type);
      binding.is_open_in_hdf5 = true;
      if (!binding.first_native_call) binding.first_native_call = std::chrono::system_clock::now().time_since_epoch();
    }
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): HDF5 opens the rest when it needs them
  }
}

// Nothing else makes HDF5 open a source.
void SourceSet::read_one_element(std::size_t mapping, hid_t type) const {
  const host::Api& h5 = context_.h5();
  const host::NativeDataset native = context_.native(parent_.handles.front());
  const layout::Hyperslab& target = description_.targets[mapping];
  layout::Coordinates start;
  layout::Coordinates ones;
  ones.fill(1);
  for (std::size_t d = 0; d < target.size(); ++d) start[d] = target[d].first();
  std::vector<std::byte> element(h5.H5Tget_size(type));
  const host::Id memory(h5, h5.H5Screate_simple(1, ones.data(), nullptr));
  const host::Id file(h5, native.space());
  if (h5.H5Sselect_hyperslab(file.get(), H5S_SELECT_SET, start.data(), nullptr, ones.data(), nullptr) >= 0)
    native.read(type, memory.get(), file.get(), element.data());
}

}  // namespace h5jet::dataset
