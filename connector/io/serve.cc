#include "connector/io/serve.h"

#include <unordered_set>

#include "base/settings.h"
#include "base/share.h"
#include "connector/describe/transfer.h"
#include "connector/io/request.h"
#include "connector/io/sync.h"

namespace h5jet::io {
namespace {

constexpr float kHdf5DefaultW0 = 0.75F;

float w0_of(const catalog::Dataset& dataset) {
  const float own = dataset.chunk_cache.w0.value_or(dataset.file->description->chunk_cache.w0.value_or(kHdf5DefaultW0));
  return own == kHdf5DefaultW0 ? static_cast<float>(settings().w0) : own;
}

std::optional<Reason> check_filters(Engine& engine, const Served& served, Direction direction) {
  const describe::Support support = engine.filters.support(served.array.format->pipeline);
  if (support == describe::Support::kForeign) return Reason::filter;
  if (support == describe::Support::kNone) return Reason::filter_missing;
  if (support == describe::Support::kDecode && direction == Direction::kWrite) return Reason::filter_missing;
  return std::nullopt;
}

std::optional<Reason> prepare(Engine& engine, const Call& call, std::size_t index, Request& request) {
  void* pointer = call.datasets[index];
  catalog::Handle& handle = attach(engine, pointer);
  describe_once(engine, *handle.dataset, pointer);
  if (handle.dataset->refusal) return handle.dataset->refusal;
  request.direction = call.direction;
  request.dataset = handle.dataset;
  request.served = served_of(*handle.dataset);
  request.w0 = w0_of(*handle.dataset);
  request.buffer = const_cast<void*>(call.buffers[index]);

  Served& served = *request.served;
  served.notice_virtual_writes();
  if (const std::optional<Reason> refusal = check_filters(engine, served, call.direction)) return refusal;
  if (call.direction == Direction::kWrite && served.refuses_writes) return served.refuses_writes;
  if (const std::optional<Reason> refusal = served.why_left_to_hdf5()) return refusal;
  request.conversion = served.conversion(pointer, call.memory_types[index], call.direction);
  if (!request.conversion || !request.conversion->suits_this_thread()) return Reason::conversion;
  if (const auto refusal = describe::refuse_transfer(engine.library, call.transfer_list, *request.conversion)) {
    return refusal;
  }
  const bool selected =
      describe::describe_selections(engine.library.h5, served.description.grid, call.file_spaces[index],
                                    call.memory_spaces[index], request.selections);
  if (!selected || request.buffer == nullptr) return Reason::selection;
  return std::nullopt;
}

// HDF5 refuses a call on several datasets before it does any of it, and may refuse one that names a dataset twice.
std::optional<Reason> check_all(Engine& engine, const Call& call) {
  const catalog::File* file = nullptr;
  std::unordered_set<const catalog::Dataset*> named;
  for (std::size_t i = 0; i < call.datasets.size(); ++i) {
    Request request;
    if (const std::optional<Reason> refusal = prepare(engine, call, i, request)) return refusal;
    if ((i > 0 && request.dataset->file.get() != file) || !named.insert(request.dataset.get()).second)
      return Reason::selection;
    file = request.dataset->file.get();
  }
  return std::nullopt;
}

// Where room on the disk is not assured, no more waits than would in HDF5's own cache, so that a full disk shows as
// early.
bool may_defer(const Served& served) {
  if (!settings().write_behind || !served.array.keeps_chunks) return false;
  return served.storage.room_is_known() ||
         served.array.dirty.size() * served.array.chunk_bytes() <= served.stock_cache_bytes;
}

std::optional<Reason> try_serving(Engine& engine, const Call& call) {
  if (call.through_native_connector) return Reason::native_connector;
  if (call.datasets.size() > 1) {
    if (const std::optional<Reason> refusal = check_all(engine, call)) return refusal;
  }
  for (std::size_t i = 0; i < call.datasets.size(); ++i) {
    Request request;
    std::optional<Reason> refusal = prepare(engine, call, i, request);
    if (!refusal) refusal = run(engine, request);
    if (refusal) return refusal;
    request.served->handovers.note_served();
    if (call.direction == Direction::kWrite) {
      if (!may_defer(*request.served)) commit(engine, *request.dataset);
      report_failures(*request.dataset->file);
    }
  }
  return std::nullopt;
}

bool selects_nothing(const host::Api& h5, hid_t space) {
  return h5.H5Iget_type(space) == H5I_DATASPACE && h5.H5Sget_select_npoints(space) == 0;
}

std::uint64_t bytes_of_write(const host::NativeDataset& dataset, hid_t file_space) {
  const host::Api& h5 = dataset.library.h5;
  const host::Aside aside(h5);
  const host::Id whole(h5, h5.H5Iget_type(file_space) == H5I_DATASPACE ? H5I_INVALID_HID : dataset.space());
  const hssize_t elements = h5.H5Sget_select_npoints(whole ? whole.get() : file_space);
  return std::max<hssize_t>(elements, 0) * h5.H5Tget_size(host::Id(h5, dataset.type()).get());
}

// A native write must not take the room that the waiting chunks count on. False if room is short.
bool keep_room_for_waiting_chunks(Engine& engine, catalog::File& file, void* dataset, hid_t file_space) {
  if (file.description->descriptor < 0) return true;
  const std::uint64_t bytes = bytes_of_write(engine.native(dataset), file_space);
  const std::uint64_t wanted = engine.write_behind.waiting_bytes() + bytes;
  if (room_in(engine.native(dataset), file, wanted, bytes) != DiskRoom::Verdict::kShort) return true;
  store_own(engine);
  return false;
}

void hand_over(Engine& engine, const Call& call, std::size_t index, Reason reason) {
  void* pointer = call.datasets[index];
  const catalog::DatasetPtr dataset = attach(engine, pointer).dataset;
  const bool writing = call.direction == Direction::kWrite;
  const std::shared_ptr<Served> served = served_of(*dataset);
  if (served && selects_nothing(engine.library.h5, call.file_spaces[index])) return;
  bool has_room = true;
  if (writing && (served || !engine.write_behind.empty())) {
    has_room = keep_room_for_waiting_chunks(engine, *dataset->file, pointer, call.file_spaces[index]);
  }
  if (served && (writing || !served->array.dirty.empty())) served->handovers.note_handover();
  before_native_use(engine, pointer, writing);
  if (!writing) return;
  dataset->file->written = true;
  dataset->file->writer_generation = cache::fork_generation();
  if (const std::shared_ptr<Served> current = served_of(*dataset); current && !current->left_to_hdf5) {
    current->hdf5_has_dirty_chunks = true;
    // A served read would make HDF5 store what it has cached, and drop it if that fails.
    if (!has_room || reason == Reason::disk_space) current->left_to_hdf5 = Reason::disk_space;
    if (!current->array.format->pipeline.can_decode()) current->left_to_hdf5 = Reason::filter;
  }
}

}  // namespace

std::optional<Reason> serve(Engine& engine, const Call& call) {
  if (review_share()) engine.cache().shrink(current_share().budget, current_share().threads);
  if (call.direction == Direction::kWrite) {
    for (void* pointer : call.datasets) {
      // What has failed in the file gets another try.
      if (const std::shared_ptr<catalog::File> file = attach(engine, pointer).dataset->file; file->failing)
        commit(engine, *file);
    }
  }
  const std::optional<Reason> refusal = try_serving(engine, call);
  if (!refusal) return std::nullopt;
  // The native connector is about to find the same fault, and its report should be the only one.
  if (refusal == Reason::bad_chunk) engine.library.h5.H5Eclear2(H5E_DEFAULT);
  if (engine.cache().buffers().take_failure()) throw std::bad_alloc();  // HDF5 would find no memory either
  for (std::size_t i = 0; i < call.datasets.size(); ++i) hand_over(engine, call, i, *refusal);
  return refusal;
}

}  // namespace h5jet::io
