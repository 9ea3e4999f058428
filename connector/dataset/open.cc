#include "connector/dataset/open.h"

#include <cstring>

#include "connector/dataset/chunked/chunked_io.h"
#include "connector/dataset/native_io.h"
#include "connector/describe/dataset.h"
#include "connector/host/errors.h"

namespace h5jet::dataset {
namespace {

// For a dataset that ChunkedIo cannot take, and the reason why. A new layout gets its case here.
std::shared_ptr<DatasetIo> make_other_io(Context& context, catalog::Dataset& dataset, Reason reason) {
  if (reason == Reason::virtual_dataset) return std::make_shared<VirtualIo>(context, *dataset.file);
  return std::make_shared<NativeIo>(context, *dataset.file, reason);
}

std::shared_ptr<DatasetIo> make_io(Context& context, catalog::Dataset& dataset) {
  const auto other = [&](Reason reason) { return make_other_io(context, dataset, reason); };
  const describe::File& file = *dataset.file->description;
  if (file.shared_metadata) return other(Reason::mpi);

  const host::Api& h5 = context.h5();
  const host::ErrorStackGuard error_guard(h5);
  const host::NativeDataset native = context.native(dataset.handles.front());

  // A copy of the dcpl is dear, so it is made only if HDF5's own does not tell all that is needed.
  hid_t dcpl = native.borrowed_dcpl();
  std::optional<Reason> refusal = dcpl < 0 ? Reason::not_chunked : describe::refuse_layout(h5, dcpl);
  const bool unsure = refusal == Reason::not_chunked;
  if (unsure && native.has_contiguous_storage()) return other(Reason::not_chunked);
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

  auto chunked = ChunkedIo::make(context, dataset, dcpl);
  const Reason* reason = std::get_if<Reason>(&chunked);
  return reason != nullptr ? other(*reason) : std::get<std::shared_ptr<DatasetIo>>(std::move(chunked));
}

}  // namespace

void choose_for_new_dataset(Context& context, catalog::Dataset& dataset, hid_t dcpl) {
  if (const std::optional<Reason> layout = describe::refuse_layout(context.h5(), dcpl))
    dataset.io = make_other_io(context, dataset, *layout);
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
