#include "base/stats.h"
#include "connector/dataset/disabling.h"
#include "connector/dataset/lifetime.h"
#include "connector/dataset/transfer.h"
#include "connector/vol/listings.h"
#include "connector/vol/timers.h"

namespace h5jet::vol {
namespace {

template <typename Native>
herr_t transfer(Connector& c, const dataset::Call& call, const Native& native) {
  const bool reading = call.direction == dataset::Direction::kRead;
  std::optional<Reason> refusal = Reason::budget;  // unless there is memory to find out more
  const bool ready = c.attempt([&](dataset::Context& context) {
    if (reading && c.groups.is_active() && !dataset::is_disabled())
      c.groups.before_read(context, call.datasets[0], call.file_spaces[0]);
    refusal = dataset::serve(context, call);
  });
  if (!reading && c.context && !c.context->write_behind().empty())
    c.has_deferred_writes.store(true, std::memory_order_relaxed);
  if (!ready) return -1;
  if (!refusal) {
    count(reading ? Counter::reads_served : Counter::writes_served);
    return 0;
  }
  count(reading ? Counter::reads_native : Counter::writes_native);
  count_refusal(c, *refusal);
  if (!reading && c.driver) c.driver->adopt_holes(call.datasets[0]);
  const auto transfer = c.activity.enter_transfer();
  return native();
}

}  // namespace

template <Through Route>
herr_t dataset_read(Connector& c, std::size_t count, void** datasets, hid_t* types, hid_t* memory_spaces,
                    hid_t* file_spaces, hid_t dxpl, void** buffers, void** request) {
  const dataset::Call call{
      dataset::Direction::kRead, {datasets, count}, types, memory_spaces, file_spaces, dxpl, buffers,
      Route == Through::kNative};
  return transfer(c, call, [&] {
    return c.native().dataset_cls.read(count, datasets, types, memory_spaces, file_spaces, dxpl, buffers, request);
  });
}

template <Through Route>
herr_t dataset_write(Connector& c, std::size_t count, void** datasets, hid_t* types, hid_t* memory_spaces,
                     hid_t* file_spaces, hid_t dxpl, const void** buffers, void** request) {
  const dataset::Call call{
      dataset::Direction::kWrite, {datasets, count}, types, memory_spaces, file_spaces, dxpl, buffers,
      Route == Through::kNative};
  return transfer(c, call, [&] {
    return c.native().dataset_cls.write(count, datasets, types, memory_spaces, file_spaces, dxpl, buffers, request);
  });
}

template herr_t dataset_read<Through::kH5jet>(Connector&, std::size_t, void**, hid_t*, hid_t*, hid_t*, hid_t, void**,
                                              void**);
template herr_t dataset_read<Through::kNative>(Connector&, std::size_t, void**, hid_t*, hid_t*, hid_t*, hid_t, void**,
                                               void**);
template herr_t dataset_write<Through::kH5jet>(Connector&, std::size_t, void**, hid_t*, hid_t*, hid_t*, hid_t,
                                               const void**, void**);
template herr_t dataset_write<Through::kNative>(Connector&, std::size_t, void**, hid_t*, hid_t*, hid_t*, hid_t,
                                                const void**, void**);

void* dataset_create(Connector& c, void* object, Location location, const char* name, hid_t lcpl, hid_t type,
                     hid_t space, hid_t dcpl, hid_t dapl, hid_t dxpl, void** request) {
  if (c.driver) c.driver->adopt_holes();
  void* dataset = c.native().dataset_cls.create(object, location, name, lcpl, type, space, dcpl, dapl, dxpl, request);
  if (dataset != nullptr && c.context) dataset::dataset_created(*c.context, dataset, dcpl, dapl);
  return dataset;
}

void* dataset_open(Connector& c, void* object, Location location, const char* name, hid_t dapl, hid_t dxpl,
                   void** request) {
  void* dataset = c.native().dataset_cls.open(object, location, name, dapl, dxpl, request);
  if (dataset != nullptr && c.context) dataset::dataset_opened(*c.context, dataset, dapl);
  note_opened(c, dataset, H5I_DATASET);
  return dataset;
}

herr_t dataset_specific(Connector& c, void* dataset, H5VL_dataset_specific_args_t* args, hid_t dxpl, void** request) {
  const auto native = [&] { return c.native().dataset_cls.specific(dataset, args, dxpl, request); };
  if (args->op_type == H5VL_DATASET_REFRESH)
    return c.refresh(Family::kDatasetSpecific, args->op_type, dataset, args->args.refresh.dset_id, native);
  if (args->op_type != H5VL_DATASET_SET_EXTENT) {
    return c.forward(Family::kDatasetSpecific, args->op_type, dataset, H5I_DATASET, native);
  }
  const hsize_t* extent = args->args.set_extent.size;
  if (!c.attempt([&](dataset::Context& context) { dataset::before_resize(context, dataset, extent); })) return -1;
  if (c.driver) c.driver->adopt_holes(dataset);
  const herr_t status = native();
  if (c.context) dataset::after_resize(*c.context, dataset, extent, status >= 0);
  return status;
}

herr_t dataset_optional(Connector& c, void* dataset, H5VL_optional_args_t* args, hid_t dxpl, void** request) {
  const herr_t status = c.forward(Family::kDatasetOptional, args->op_type, dataset, H5I_DATASET,
                                  [&] { return c.native().dataset_cls.optional(dataset, args, dxpl, request); });
  if (status >= 0 && args->op_type == H5VL_NATIVE_DATASET_CHUNK_WRITE && c.context) {
    dataset::after_direct_write(*c.context, dataset, host::direct_write_of(*args));
  }
  return status;
}

herr_t dataset_close(Connector& c, void* dataset, hid_t dxpl, void** request) {
  bool written = false;
  if (!c.attempt([&](dataset::Context& context) { written = dataset::before_dataset_close(context, dataset); }))
    return -1;
  if (c.context) dataset::forget_handle(*c.context, dataset);
  if (c.driver) c.driver->before_object_close(dataset);
  const auto transfer = c.activity.enter_transfer();
  const herr_t status = c.native().dataset_cls.close(dataset, dxpl, request);
  if (status < 0 && written) dataset::after_failed_close(*c.context);
  return status;
}

}  // namespace h5jet::vol
