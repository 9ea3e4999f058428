// The callbacks that h5jet replaces. Each takes its connector, then HDF5's arguments.
#pragma once

#include "connector/vol/connector.h"

namespace h5jet::vol {

using Location = const H5VL_loc_params_t*;

// The connector that the program asked for. h5jet serves nothing through the native one, and only keeps watch.
enum class Through : std::uint8_t { kH5jet, kNative };

template <Through Route>
void* file_create(Connector& c, const char* name, unsigned flags, hid_t fcpl, hid_t fapl, hid_t dxpl, void** request);
template <Through Route>
void* file_open(Connector& c, const char* name, unsigned flags, hid_t fapl, hid_t dxpl, void** request);
herr_t file_specific(Connector& c, void* object, H5VL_file_specific_args_t* args, hid_t dxpl, void** request);
herr_t file_optional(Connector& c, void* object, H5VL_optional_args_t* args, hid_t dxpl, void** request);
herr_t file_close(Connector& c, void* file, hid_t dxpl, void** request);
herr_t initialize(Connector& c, hid_t vipl);
herr_t terminate(Connector& c);

void* dataset_create(Connector& c, void* object, Location location, const char* name, hid_t lcpl, hid_t type,
                     hid_t space, hid_t dcpl, hid_t dapl, hid_t dxpl, void** request);
void* dataset_open(Connector& c, void* object, Location location, const char* name, hid_t dapl, hid_t dxpl,
                   void** request);
template <Through Route>
herr_t dataset_read(Connector& c, std::size_t count, void** datasets, hid_t* types, hid_t* memory_spaces,
                    hid_t* file_spaces, hid_t dxpl, void** buffers, void** request);
template <Through Route>
herr_t dataset_write(Connector& c, std::size_t count, void** datasets, hid_t* types, hid_t* memory_spaces,
                     hid_t* file_spaces, hid_t dxpl, const void** buffers, void** request);
herr_t dataset_specific(Connector& c, void* dataset, H5VL_dataset_specific_args_t* args, hid_t dxpl, void** request);
herr_t dataset_optional(Connector& c, void* dataset, H5VL_optional_args_t* args, hid_t dxpl, void** request);
herr_t dataset_close(Connector& c, void* dataset, hid_t dxpl, void** request);

void* group_open(Connector& c, void* object, Location location, const char* name, hid_t gapl, hid_t dxpl,
                 void** request);
herr_t group_get(Connector& c, void* object, H5VL_group_get_args_t* args, hid_t dxpl, void** request);
herr_t group_specific(Connector& c, void* object, H5VL_group_specific_args_t* args, hid_t dxpl, void** request);
herr_t group_close(Connector& c, void* group, hid_t dxpl, void** request);
herr_t link_get(Connector& c, void* object, Location location, H5VL_link_get_args_t* args, hid_t dxpl, void** request);
herr_t link_specific(Connector& c, void* object, Location location, H5VL_link_specific_args_t* args, hid_t dxpl,
                     void** request);
herr_t link_move(Connector& c, void* source, Location source_location, void* target, Location target_location,
                 hid_t lcpl, hid_t lapl, hid_t dxpl, void** request);
herr_t attribute_close(Connector& c, void* attribute, hid_t dxpl, void** request);
herr_t datatype_close(Connector& c, void* datatype, hid_t dxpl, void** request);
void* object_open(Connector& c, void* object, Location location, H5I_type_t* type, hid_t dxpl, void** request);
herr_t object_specific(Connector& c, void* object, Location location, H5VL_object_specific_args_t* args, hid_t dxpl,
                       void** request);
herr_t object_get(Connector& c, void* object, Location location, H5VL_object_get_args_t* args, hid_t dxpl,
                  void** request);
herr_t object_copy(Connector& c, void* source, Location source_location, const char* source_name, void* target,
                   Location target_location, const char* target_name, hid_t ocpypl, hid_t lcpl, hid_t dxpl,
                   void** request);

// Called by the thread that forks, just before it does.
void before_fork(Connector& c) noexcept;

// Makes calls through the native connector pass the same barriers, so that a file may be open through both.
// False if HDF5's copy of that connector's class cannot be found.
bool watch_native_connector(Connector& c) noexcept;

}  // namespace h5jet::vol
