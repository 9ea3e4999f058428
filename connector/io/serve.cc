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

float w0_of(const catalog::Handle& handle) {
  const float own = handle.w0.value_or(handle.dataset->file->w0.value_or(kHdf5DefaultW0));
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
  request.w0 = w0_of(handle);
  request.buffer = const_cast<void*>(call.buffers[index]);

  Served& served = *request.served;
  served.notice_virtual_writes();
  if (const std::optional<Reason> refusal = check_filters(engine, served, call.direction)) return refusal;
  if (call.direction == Direction::kWrite && served.refuses_writes) return served.refuses_writes;
  if (served.is_left_to_hdf5()) return Reason::filter;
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

std::optional<Reason> try_serving(Engine& engine, const Call& call) {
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
      if (!settings().write_behind) commit(engine, request.dataset);
      report_setbacks(*request.dataset->file);
    }
  }
  return std::nullopt;
}

bool selects_nothing(const host::Api& h5, hid_t space) {
  return h5.H5Iget_type(space) == H5I_DATASPACE && h5.H5Sget_select_npoints(space) == 0;
}

void hand_over(Engine& engine, const Call& call, std::size_t index, std::optional<StandIn>& stand_in) {
  void* pointer = call.datasets[index];
  const catalog::DatasetPtr dataset = attach(engine, pointer).dataset;
  const bool writing = call.direction == Direction::kWrite;
  if (const std::shared_ptr<Served> served = served_of(*dataset)) {
    if (selects_nothing(engine.library.h5, call.file_spaces[index])) return;
    if (dataset->file->inherited && !served->array.dirty.empty() && call.datasets.size() == 1) {
      stand_in.emplace(engine, *served, pointer, call.file_spaces[index]);
      return;
    }
    if (writing || !served->array.dirty.empty()) served->handovers.note_handover();
    if (writing && !served->array.format->pipeline.can_decode()) served->left_to_hdf5 = true;
  }
  before_native_use(engine, pointer, writing);
}

}  // namespace

std::optional<Reason> serve(Engine& engine, const Call& call, std::optional<StandIn>& stand_in) {
  if (review_share()) engine.cache.shrink(current_share().budget, current_share().threads);
  if (call.direction == Direction::kWrite) {
    for (void* pointer : call.datasets) before_write(engine, attach(engine, pointer).dataset->file);
  }
  std::optional<Reason> refusal;
  try {
    refusal = try_serving(engine, call);
  } catch (const std::bad_alloc&) {
    refusal = Reason::budget;
  }
  if (!refusal) return std::nullopt;
  // The native connector is about to find the same fault, and its report should be the only one.
  if (refusal == Reason::bad_chunk) engine.library.h5.H5Eclear2(H5E_DEFAULT);
  for (std::size_t i = 0; i < call.datasets.size(); ++i) hand_over(engine, call, i, stand_in);
  return refusal;
}

}  // namespace h5jet::io
