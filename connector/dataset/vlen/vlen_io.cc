#include "connector/dataset/vlen/vlen_io.h"

#include "connector/dataset/vlen/vlen_read.h"
#include "connector/describe/transfer.h"
#include "connector/describe/type.h"
#include "connector/host/errors.h"
#include "connector/host/shortcuts.h"
#include "engine/read/prefault.h"

namespace h5jet::dataset {

VlenIo::Made VlenIo::make(Context& context, const catalog::Dataset& dataset, hid_t type, hid_t space,
                          const MakeInner& make_inner) {
  const host::Api& h5 = context.h5();
  const std::optional<describe::VlenKind> kind = describe::vlen_kind(h5, type);
  if (!kind) return Reason::variable_length;
  if (std::cmp_less(host::Dataspace(h5, space).selected_elements(), describe::kFewestVlenValues))
    return Reason::few_values;
  const host::Id base(h5, h5.H5Tget_super(type));
  if (!base || !describe::is_fixed_size(h5, base.get())) return Reason::variable_length;
  const std::optional<describe::Heap> heap =
      describe::describe_heap(context.native(dataset.handles.front()).file(), *dataset.file->description);
  if (!heap) return Reason::variable_length;
  const hid_t known_base = context.types().copy_of(h5, base.get());
  if (known_base < 0) return Reason::budget;

  Made inner = make_inner(heap->format.reference_size());
  auto* const io = std::get_if<std::shared_ptr<DatasetIo>>(&inner);
  if (io == nullptr) return inner;
  ArraySource* const references = (*io)->as_source();
  if (references == nullptr) return Reason::variable_length;
  const engine::Format& format = references->array().format();
  // For a filter that h5jet lacks, the engine has HDF5 read the chunk, which would give values instead of references.
  if (!format.pipeline.can_decode()) return Reason::filter;
  // HDF5 does not create such a dataset, whose unwritten elements would have no reference at all.
  if (format.missing == engine::Missing::kUntouched) return Reason::fill;
  return std::make_shared<VlenIo>(context, std::move(*io), *heap, *kind, known_base);
}

VlenIo::VlenIo(Context& context, std::shared_ptr<DatasetIo> inner, const describe::Heap& heap, describe::VlenKind kind,
               hid_t base_type)
    : context_(context),
      inner_(std::move(inner)),
      references_(*inner_->as_source()),
      heap_(heap),
      kind_(kind),
      base_conversions_(context, base_type, context.h5().H5Tget_size(base_type)) {}

std::optional<Reason> VlenIo::transfer(const Request& request) {
  if (request.direction == Direction::kWrite) return Reason::read_only;
  if (selects_few(request.file_space)) return Reason::few_values;
  if (const std::optional<Reason> refusal = references_.refusal_of_reads()) return refusal;
  describe::Selections selections;
  if (request.buffer == nullptr || !describe::describe_selections(context_.h5(), references_.grid(), request.file_space,
                                                                  request.memory_space, selections)) {
    return Reason::selection;
  }
  if (selections.file.elements < fewest_values_) return Reason::few_values;
  if (const auto refusal = describe::refuse_transfer(context_.library(), request.dxpl, sizeof(hvl_t))) return refusal;

  ConversionPtr base;
  std::optional<describe::VlenAllocator> allocator;
  {
    const host::ErrorStackGuard error_guard(context_.h5());
    base = base_conversion(request);
    if (!base || !hdf5_accepts(request)) return Reason::conversion;
    allocator = describe::describe_allocator(context_.library(), request.dxpl);
  }
  // For a list of points, h5jet would call the program's allocator in another order than HDF5 does.
  if (!allocator || (allocator->allocate != nullptr && selections.file.may_repeat)) return Reason::transfer_property;

  VlenBuffer buffer(context_.cache(), request.buffer, kind_, *base, *allocator);
  if (selections.memory.is_everything())
    engine::prefault(context_.runtime().cpu_workers(), buffer.first_elements(selections.memory.elements));
  const std::optional<Reason> refusal = VlenRead(context_, references_, heap_, selections, buffer).run();
  if (!refusal) buffer.keep();
  if (refusal == Reason::few_values) fewest_values_ = selections.file.elements + (selections.file.elements / 4);
  return refusal;
}

// The quickest test, for a program that reads one value at a time.
bool VlenIo::selects_few(hid_t file_space) const {
  if (file_space == H5S_ALL) return false;
  const host::Dataspace space(context_.h5(), file_space);
  return space && std::cmp_less(space.selected_elements(), fewest_values_);
}

// Null unless the memory type is of the dataset's kind, and h5jet converts its base type exactly as HDF5 does.
ConversionPtr VlenIo::base_conversion(const Request& request) {
  const host::Api& h5 = context_.h5();
  if (describe::vlen_kind(h5, request.memory_type) != kind_) return nullptr;
  const host::Id base(h5, h5.H5Tget_super(request.memory_type));
  if (!base) return nullptr;
  ConversionPtr conversion = base_conversions_.find({.handle = request.handle, .memory_type = base.get()});
  // In bytes that a conversion skips, HDF5 leaves parts of earlier values.
  if (!conversion || !conversion->writes_whole_target() || !conversion->suits_this_thread()) return nullptr;
  if (kind_ == describe::VlenKind::kString && (conversion->source_size() != 1 || conversion->target_size() != 1))
    return nullptr;
  return describe::hdf5_converts_vlen(h5, request.memory_type) ? conversion : nullptr;
}

// HDF5 refuses to read ASCII as UTF-8 or the reverse, but checks only when it makes the conversion path, which serves
// both. A native read of no elements gets its verdict, and leaves it the path that later native reads would have had.
bool VlenIo::hdf5_accepts(const Request& request) {
  if (kind_ != describe::VlenKind::kString) return true;
  const host::Api& h5 = context_.h5();
  const H5T_cset_t cset = h5.H5Tget_cset(request.memory_type);
  if (cset == H5T_CSET_ERROR) return false;
  if (accepted_cset_ == cset) return true;
  const host::NativeDataset native = context_.native(request.handle);
  const host::Id nothing(h5, native.space());
  const layout::Coordinates zeros{};
  char* unused = nullptr;
  if (!nothing ||
      h5.H5Sselect_hyperslab(nothing.get(), H5S_SELECT_SET, zeros.data(), nullptr, zeros.data(), nullptr) < 0 ||
      !native.read(request.memory_type, nothing.get(), nothing.get(), static_cast<void*>(&unused))) {
    return false;
  }
  accepted_cset_ = cset;
  return true;
}

}  // namespace h5jet::dataset
