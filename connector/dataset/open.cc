#include "connector/dataset/open.h"

#include <cstring>

#include "connector/dataset/chunked/chunked_io.h"
#include "connector/dataset/native_io.h"
#include "connector/dataset/raw/raw_io.h"
#include "connector/dataset/raw/unfiltered_io.h"
#include "connector/dataset/virtual/virtual_io.h"
#include "connector/dataset/vlen/vlen_io.h"
#include "connector/describe/dataset.h"
#include "connector/describe/type.h"
#include "connector/host/errors.h"

namespace h5jet::dataset {
namespace {

// The same for a file that is opened again under the same name.
std::uint64_t stable_id_of(const host::NativeDataset& native, const catalog::Dataset& dataset) {
  std::optional<std::uint64_t>& file = dataset.file->name_hash;
  if (!file) file = std::hash<std::string>{}(native.object().file_name()) + native.library.serial;
  const std::string_view token(reinterpret_cast<const char*>(dataset.token.data()), dataset.token.size());
  return cache::mix(*file) + std::hash<std::string_view>{}(token);
}

std::shared_ptr<DatasetIo> make_array_io(Context& context, catalog::Dataset& dataset, describe::Dataset description,
                                         const describe::Access& access) {
  const std::uint64_t stable_id = stable_id_of(context.native(dataset.handles.front()), dataset);
  if (description.filters.empty())
    return std::make_shared<RawIo>(context, dataset, std::move(description), access, stable_id);
  return std::make_shared<ChunkedIo>(context, dataset, std::move(description), access, stable_id);
}

std::variant<describe::Dataset, Reason> describe_storage(const host::NativeDataset& native, hid_t dcpl, hid_t space,
                                                         hid_t type, std::size_t element_size) {
  const host::Api& h5 = native.library.h5;
  if (h5.H5Pget_layout(dcpl) == H5D_CHUNKED) return describe::describe_dataset(h5, dcpl, space, type, element_size);
  // Without storage, the offset is still defined in a file that has a user block.
  return describe::describe_contiguous(h5, dcpl, space, element_size,
                                       {.offset = native.contiguous_offset(),
                                        .size = native.storage_size(),
                                        .file_end = native.file().end_of_allocation()});
}

// For chunked or contiguous storage.
std::variant<std::shared_ptr<DatasetIo>, Reason> make_served_io(Context& context, catalog::Dataset& dataset,
                                                                hid_t dcpl) {
  const host::Api& h5 = context.h5();
  const host::NativeDataset native = context.native(dataset.handles.front());
  describe::Access access = describe::describe_access(native.file());
  if (access.refuses_reads) return *access.refuses_reads;
  if (dataset.is_damaged) return Reason::refreshed;

  const host::Id space(h5, native.space());
  const host::Id type(h5, native.type());
  if (!space || !type) return Reason::conversion;
  if (!describe::is_fixed_size(h5, type.get())) {
    return VlenIo::make(context, dataset, type.get(), space.get(), [&](std::size_t reference_size) -> VlenIo::Made {
      auto described = describe_storage(native, dcpl, space.get(), H5I_INVALID_HID, reference_size);
      if (const Reason* refusal = std::get_if<Reason>(&described)) return *refusal;
      return make_array_io(context, dataset, std::get<describe::Dataset>(std::move(described)), access);
    });
  }
  auto described = describe_storage(native, dcpl, space.get(), type.get(), h5.H5Tget_size(type.get()));
  if (const Reason* refusal = std::get_if<Reason>(&described)) return *refusal;
  auto& description = std::get<describe::Dataset>(described);
  if (description.filters.empty() && access.swmr != describe::Swmr::kOff) return Reason::swmr;
  description.type = context.types().copy_of(h5, type.get());
  // A commit at exit could not ask HDF5 for a committed type again.
  if (!access.refuses_writes && description.type < 0 && h5.H5Tcommitted(type.get()) != 0)
    access.refuses_writes = Reason::budget;
  return make_array_io(context, dataset, std::move(description), access);
}

std::shared_ptr<DatasetIo> make_unfiltered_reader(Context& context, catalog::Dataset& dataset) {
  const describe::File& file = *dataset.file->description;
  if ((file.descriptor < 0 && !DriverSource::suits(context, file)) || file.page_buffer) return nullptr;
  const host::ErrorStackGuard error_guard(context.h5());
  const host::Id dcpl(context.h5(), context.native(dataset.handles.front()).copy_dcpl());
  if (!dcpl) return nullptr;
  auto served = make_served_io(context, dataset, dcpl.get());
  if (const Reason* reason = std::get_if<Reason>(&served))
    return std::make_shared<NativeIo>(context, *dataset.file, *reason);
  return std::get<std::shared_ptr<DatasetIo>>(std::move(served));
}

// For a dataset that has no filtered chunks to serve, and the reason why. A new layout gets its case here.
std::shared_ptr<DatasetIo> make_other_io(Context& context, catalog::Dataset& dataset, Reason reason, hid_t dcpl) {
  if (reason == Reason::virtual_dataset) return std::make_shared<VirtualIo>(context, dataset, dcpl);
  if (reason != Reason::not_chunked && reason != Reason::unfiltered)
    return std::make_shared<NativeIo>(context, *dataset.file, reason);
  const std::uint64_t chunk_elements = reason == Reason::unfiltered ? describe::chunk_elements(context.h5(), dcpl) : 0;
  return std::make_shared<UnfilteredIo>(context, dataset, chunk_elements, make_unfiltered_reader);
}

std::shared_ptr<DatasetIo> make_io(Context& context, catalog::Dataset& dataset) {
  hid_t dcpl = H5I_INVALID_HID;
  const auto other = [&](Reason reason) { return make_other_io(context, dataset, reason, dcpl); };
  const describe::File& file = *dataset.file->description;
  if (file.shared_metadata) return other(Reason::mpi);

  const host::Api& h5 = context.h5();
  const host::ErrorStackGuard error_guard(h5);
  const host::NativeDataset native = context.native(dataset.handles.front());

  // A copy of the dcpl is dear, so it is made only if HDF5's own does not tell all that is needed.
  dcpl = native.borrowed_dcpl();
  std::optional<Reason> refusal = dcpl < 0 ? Reason::not_chunked : describe::refuse_layout(h5, dcpl);
  const bool unsure = refusal == Reason::not_chunked;
  if (unsure && native.contiguous_offset()) return other(Reason::not_chunked);
  // Copying a virtual dataset's dcpl duplicates the MPI communicator.
  if (unsure && file.driver == describe::Driver::kMpi && !native.index_type()) return other(Reason::mpi);
  const bool copies = unsure || (!refusal && describe::has_fill_value(h5, dcpl));
  const host::Id copy(h5, copies ? native.copy_dcpl() : H5I_INVALID_HID);
  if (copies) {
    if (!copy) return other(Reason::virtual_dataset);  // it may be one, and those get the widest barriers
    dcpl = copy.get();
    refusal = describe::refuse_layout(h5, dcpl);
  }
  if (refusal) return other(*refusal);

  auto served = make_served_io(context, dataset, dcpl);
  const Reason* reason = std::get_if<Reason>(&served);
  return reason != nullptr ? other(*reason) : std::get<std::shared_ptr<DatasetIo>>(std::move(served));
}

}  // namespace

void choose_for_new_dataset(Context& context, catalog::Dataset& dataset, hid_t dcpl) {
  const std::optional<Reason> layout = describe::refuse_layout(context.h5(), dcpl);
  if (!layout) return;
  dataset.io = make_other_io(context, dataset, *layout, dcpl);
  if (layout == Reason::not_chunked) dataset.file->has_unseen_writes = true;  // its fill value
}

catalog::Handle& attach(Context& context, void* pointer, bool is_new) {
  catalog::Catalog& catalog = context.catalog();
  if (catalog::Handle* handle = catalog.find(pointer)) return *handle;
  const host::NativeDataset native = context.native(pointer);
  const std::optional<unsigned long> number = native.object().file_number();
  if (!number) throw Error("h5jet could not identify a dataset's file");
  const std::shared_ptr<catalog::File> file = catalog.make_file(*number);
  if (!file->description) {
    const host::ErrorStackGuard error_guard(context.h5());
    file->description = describe::describe_linked_file(native.file(), context.saw_mpi_file());
    context.note_file(*file->description);
  }
  if (file->description->shared_metadata) {
    // Asking for its token could be a collective call, so each handle counts as a dataset of its own.
    host::Identity made_up{.file = *number};
    std::memcpy(made_up.token.data(), static_cast<const void*>(&pointer), sizeof pointer);
    return catalog.add_handle(pointer, made_up);
  }
  const std::optional<host::Identity> identity = native.object().identity();
  if (!identity) throw Error("h5jet could not identify a dataset");
  if (const catalog::DatasetPtr deleted = is_new ? catalog.dataset_named(*identity) : nullptr) deleted->io.reset();
  return catalog.add_handle(pointer, *identity);
}

std::shared_ptr<DatasetIo> io_of(Context& context, catalog::Dataset& dataset) {
  assert(!dataset.handles.empty());
  if (std::exchange(dataset.reopened, false) && dataset.io && !dataset.io->reopened()) dataset.io.reset();
  if (!dataset.io) dataset.io = make_io(context, dataset);
  return dataset.io;
}

}  // namespace h5jet::dataset
