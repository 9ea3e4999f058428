#include "base/stats.h"
#include "connector/describe/file.h"
#include "connector/io/lifetime.h"
#include "connector/io/serve.h"
#include "connector/vol/callbacks.h"

namespace h5jet::vol {
namespace {

template <typename Native>
herr_t transfer(Connector& c, const io::Call& call, const Native& native) {
  std::optional<Reason> refusal = Reason::not_chunked;
  std::optional<io::StandIn> stand_in;
  if (!c.attempt([&](io::Engine& engine) { refusal = io::serve(engine, call, stand_in); })) return -1;
  const bool reading = call.direction == io::Direction::kRead;
  if (!refusal) {
    count(reading ? Counter::reads_served : Counter::writes_served);
    return 0;
  }
  count(reading ? Counter::reads_native : Counter::writes_native);
  count(*refusal);
  if (!stand_in) return native(call.datasets.data());
  void* copy = stand_in->dataset();
  return native(&copy);
}

}  // namespace

void* dataset_create(Connector& c, void* object, Location location, const char* name, hid_t lcpl, hid_t type,
                     hid_t space, hid_t dcpl, hid_t dapl, hid_t dxpl, void** request) {
  void* dataset = nullptr;
  c.forward(Family::kMetadataWrite, 0, object, location->obj_type, [&] {
    dataset = c.native().dataset_cls.create(object, location, name, lcpl, type, space, dcpl, dapl, dxpl, request);
    return 0;
  });
  if (dataset != nullptr && c.engine) io::dataset_created(*c.engine, dataset, dcpl, dapl);
  return dataset;
}

void* dataset_open(Connector& c, void* object, Location location, const char* name, hid_t dapl, hid_t dxpl,
                   void** request) {
  void* dataset = c.native().dataset_cls.open(object, location, name, dapl, dxpl, request);
  if (dataset != nullptr && c.engine) io::dataset_opened(*c.engine, dataset, describe::own_w0(c.library.h5, dapl));
  return dataset;
}

herr_t dataset_read(Connector& c, std::size_t count, void** datasets, hid_t* types, hid_t* memory_spaces,
                    hid_t* file_spaces, hid_t dxpl, void** buffers, void** request) {
  return transfer(
      c, {io::Direction::kRead, {datasets, count}, types, memory_spaces, file_spaces, dxpl, buffers}, [&](void** from) {
        return c.native().dataset_cls.read(count, from, types, memory_spaces, file_spaces, dxpl, buffers, request);
      });
}

herr_t dataset_write(Connector& c, std::size_t count, void** datasets, hid_t* types, hid_t* memory_spaces,
                     hid_t* file_spaces, hid_t dxpl, const void** buffers, void** request) {
  return transfer(
      c, {io::Direction::kWrite, {datasets, count}, types, memory_spaces, file_spaces, dxpl, buffers}, [&](void** to) {
        return c.native().dataset_cls.write(count, to, types, memory_spaces, file_spaces, dxpl, buffers, request);
      });
}

herr_t dataset_specific(Connector& c, void* dataset, H5VL_dataset_specific_args_t* args, hid_t dxpl, void** request) {
  const auto native = [&] { return c.native().dataset_cls.specific(dataset, args, dxpl, request); };
  if (args->op_type != H5VL_DATASET_SET_EXTENT) {
    return c.forward(Family::kDatasetSpecific, args->op_type, dataset, H5I_DATASET, native);
  }
  const hsize_t* extent = args->args.set_extent.size;
  if (!c.attempt([&](io::Engine& engine) { io::before_resize(engine, dataset, extent); })) return -1;
  const herr_t status = native();
  if (c.engine) io::after_resize(*c.engine, dataset, extent, status >= 0);
  return status;
}

herr_t dataset_optional(Connector& c, void* dataset, H5VL_optional_args_t* args, hid_t dxpl, void** request) {
  const herr_t status = c.forward(Family::kDatasetOptional, args->op_type, dataset, H5I_DATASET,
                                  [&] { return c.native().dataset_cls.optional(dataset, args, dxpl, request); });
  if (status >= 0 && args->op_type == H5VL_NATIVE_DATASET_CHUNK_WRITE && c.engine) {
    io::after_direct_write(*c.engine, dataset, host::direct_write_of(*args));
  }
  return status;
}

herr_t dataset_close(Connector& c, void* dataset, hid_t dxpl, void** request) {
  if (!c.attempt([&](io::Engine& engine) { io::before_dataset_close(engine, dataset); })) return -1;
  if (c.driver) c.driver->before_object_close(dataset);
  return c.native().dataset_cls.close(dataset, dxpl, request);
}

}  // namespace h5jet::vol
