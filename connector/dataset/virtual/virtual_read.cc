#include "connector/dataset/virtual/virtual_read.h"

#include "connector/dataset/virtual/rows.h"
#include "layout/scatter.h"

namespace h5jet::dataset {

VirtualRead::VirtualRead(Context& context, const Dataset& dataset, const Request& request,
                         const describe::Selections& selections, const record::Conversion& conversion)
    : context_(context),
      description_(dataset.description),
      overlaps_(dataset.overlaps),
      sources_(dataset.sources),
      request_(request),
      selections_(selections),
      conversion_(conversion),
      batch_(context, request, selections.file.elements) {}

std::optional<Reason> VirtualRead::run() {
  sources_.begin_call();
  if (const std::optional<Reason> refusal = add_all()) return refusal;
  if (const std::optional<Reason> refusal = batch_.flush()) return refusal;
  return read_elements_ < selections_.file.elements ? fill_rest() : std::nullopt;
}

std::optional<Reason> VirtualRead::add_all() {
  const auto& [file, memory] = selections_;
  if (file.is_box && memory.is_box) {
    if (const std::optional<layout::Strides> strides = layout::matching_strides(file.box, memory.box, memory.extent)) {
      whole_.emplace(file.box, *strides);
      if (const std::optional<Reason> refusal = add_boxes(); refusal || whole_) return refusal;
      batch_.clear();
      read_elements_ = missing_elements_ = 0;
    }
  }
  return add_rows();
}

std::optional<Reason> VirtualRead::reach(std::size_t mapping, Reached& reached) {
  // HDF5 counts shared elements twice when it decides whether to fill, and so may leave a gap as it was.
  if (overlaps_.include(mapping)) return Reason::virtual_dataset;
  reached = {};
  if (missing_.contains(mapping)) return std::nullopt;
  if (const std::optional<Reason> refusal = batch_.is_full() ? batch_.flush() : std::nullopt) return refusal;

  SourceSet::State state = sources_.open(mapping);
  for (; state == SourceSet::State::kNeedsRoom; state = sources_.open(mapping)) {
    if (const std::optional<Reason> refusal = batch_.flush()) return refusal;
    sources_.make_room();
  }
  if (state == SourceSet::State::kLeftToHdf5) return Reason::virtual_dataset;
  if (state == SourceSet::State::kMissing) {
    missing_.insert(mapping);
    return std::nullopt;
  }

  const std::variant<ReadBatch::Member*, Reason> member = batch_.member_for(sources_.source(mapping));
  if (const Reason* refusal = std::get_if<Reason>(&member)) return *refusal;
  reached.member = std::get<ReadBatch::Member*>(member);
  reached.selection = sources_.selection(mapping, reached.member->grid());
  return reached.selection != nullptr ? std::nullopt : std::optional(Reason::virtual_dataset);
}

std::optional<Reason> VirtualRead::add_boxes() {
  std::vector<std::size_t> near;
  description_.targets.find(whole_->box, near);
  for (const std::size_t mapping : near) {
    const layout::Hyperslab& target = description_.targets[mapping];
    if (!layout::is_box(target)) {
      whole_.reset();
      break;
    }
    layout::PlacedBox part = *whole_;
    if (!layout::clip(part, target)) continue;
    Reached reached;
    if (const std::optional<Reason> refusal = reach(mapping, reached)) return refusal;
    if (reached.member == nullptr) {
      missing_elements_ += part.elements();
      continue;
    }
    if (!layout::maps_boxes(target, *reached.selection)) {
      whole_.reset();
      break;
    }
    if (!batch_.add(*reached.member, layout::project(part, target, *reached.selection))) return Reason::budget;
    read_elements_ += part.elements();
  }
  return std::nullopt;
}

std::optional<Reason> VirtualRead::add_rows() {
  RowCursor rows(context_.h5(), description_, selections_);
  std::optional<std::size_t> latest;
  Reached reached;
  while (rows.next()) {
    for (auto [mapping, ordinal, memory] : rows.stretches()) {
      while (memory.length > 0) {
        if (std::exchange(latest, mapping) != mapping || batch_.is_full()) {
          if (const std::optional<Reason> refusal = reach(mapping, reached)) return refusal;
        }
        if (reached.member == nullptr) break;
        layout::Run run = layout::run_from(*reached.selection, ordinal, reached.member->grid());
        run.length = std::min(run.length, memory.length);
        if (!batch_.add(*reached.member, run, memory.start)) return Reason::budget;
        read_elements_ += run.length;
        ordinal += run.length;
        memory = {.start = memory.start + run.length, .length = memory.length - run.length};
      }
    }
  }
  return rows.is_complete() ? std::nullopt : std::optional(Reason::selection);
}

// HDF5 ignores the fill time here, and does not convert the default fill value: it writes zero bytes.
std::optional<Reason> VirtualRead::fill_rest() {
  if (description_.fill_status == H5D_FILL_VALUE_UNDEFINED) return std::nullopt;
  std::vector<std::byte> element(conversion_.target_size());
  if (!description_.fill.empty()) {
    if (!conversion_.writes_whole_target()) return Reason::fill;
    conversion_.apply(description_.fill.data(), 0, element.data(), element.size(), 1);
  }

  if (whole_ && read_elements_ == 0) {
    fill_box(*whole_, element.data());
  } else if (whole_ && read_elements_ + missing_elements_ == selections_.file.elements) {
    for (const std::size_t mapping : missing_) {
      layout::PlacedBox part = *whole_;
      if (layout::clip(part, description_.targets[mapping])) fill_box(part, element.data());
    }
  } else {
    return fill_rows(element.data());
  }
  return std::nullopt;
}

void VirtualRead::fill_box(const layout::PlacedBox& placed, const std::byte* element) const {
  const layout::BoxPlan plan(description_.grid, placed.box, placed.memory);
  layout::scatter_repeated({.plan = plan}, record::Conversion::identity(conversion_.target_size()), element,
                           static_cast<std::byte*>(request_.buffer));
}

std::optional<Reason> VirtualRead::fill_rows(const std::byte* element) const {
  const std::size_t size = conversion_.target_size();
  const record::Conversion copy = record::Conversion::identity(size);
  const auto fill = [&](std::uint64_t from, std::uint64_t to) {
    if (from < to) copy.apply(element, 0, static_cast<std::byte*>(request_.buffer) + (from * size), size, to - from);
  };
  RowCursor rows(context_.h5(), description_, selections_);
  while (rows.next()) {
    std::ranges::sort(rows.stretches(), {}, [](const RowCursor::Stretch& stretch) { return stretch.memory.start; });
    std::uint64_t unfilled = rows.memory().start;
    for (const RowCursor::Stretch& stretch : rows.stretches()) {
      if (missing_.contains(stretch.mapping)) continue;
      fill(unfilled, stretch.memory.start);
      unfilled = stretch.memory.start + stretch.memory.length;
    }
    fill(unfilled, rows.memory().start + rows.memory().length);
  }
  return rows.is_complete() ? std::nullopt : std::optional(Reason::selection);
}

}  // namespace h5jet::dataset
