// The functions of one loaded HDF5 library. The plugin links to none, because a process can hold several.
#pragma once

#include <hdf5.h>

#include <optional>

// Use no HDF5 data symbol, nor a macro that hides one, such as H5T_NATIVE_INT or H5P_FILE_ACCESS.
#define H5JET_HDF5_FUNCTIONS(X)   \
  X(H5get_libversion)             \
  X(H5allocate_memory)            \
  X(H5atclose)                    \
  X(H5free_memory)                \
  X(H5Dcreate_anon)               \
  X(H5Fcreate)                    \
  X(H5Pclose_class)               \
  X(H5Pcreate)                    \
  X(H5Pset_chunk)                 \
  X(H5Pset_fapl_core)             \
  X(H5Eauto_is_v2)                \
  X(H5Eclear2)                    \
  X(H5Ecreate_msg)                \
  X(H5Eget_auto2)                 \
  X(H5Eget_current_stack)         \
  X(H5Eget_num)                   \
  X(H5Epush2)                     \
  X(H5Eregister_class)            \
  X(H5Eset_auto2)                 \
  X(H5Eset_current_stack)         \
  X(H5Ewalk2)                     \
  X(H5FDclose)                    \
  X(H5FDopen)                     \
  X(H5Pcopy)                      \
  X(H5Pget_file_space_strategy)   \
  X(H5Pget_mdc_image_config)      \
  X(H5Pget_sizes)                 \
  X(H5FDdriver_query)             \
  X(H5Fget_obj_count)             \
  X(H5Fget_obj_ids)               \
  X(H5Idec_ref)                   \
  X(H5Iget_type)                  \
  X(H5Pfill_value_defined)        \
  X(H5Pget)                       \
  X(H5Pget_alloc_time)            \
  X(H5Pget_buffer)                \
  X(H5Pget_chunk)                 \
  X(H5Pget_chunk_opts)            \
  X(H5Pget_class)                 \
  X(H5Pget_data_transform)        \
  X(H5Pget_driver)                \
  X(H5Pget_fill_time)             \
  X(H5Pget_fill_value)            \
  X(H5Pget_filter2)               \
  X(H5Pget_layout)                \
  X(H5Pget_nfilters)              \
  X(H5Pget_page_buffer_size)      \
  X(H5Pget_type_conv_cb)          \
  X(H5Pset_fapl_sec2)             \
  X(H5Screate_simple)             \
  X(H5Sget_regular_hyperslab)     \
  X(H5Sget_select_bounds)         \
  X(H5Sget_select_npoints)        \
  X(H5Sget_select_type)           \
  X(H5Sget_simple_extent_dims)    \
  X(H5Sis_regular_hyperslab)      \
  X(H5Ssel_iter_close)            \
  X(H5Ssel_iter_create)           \
  X(H5Ssel_iter_get_seq_list)     \
  X(H5Sselect_hyperslab)          \
  X(H5Sselect_valid)              \
  X(H5VLclose)                    \
  X(H5VLget_connector_id_by_name) \
  X(H5VLintrospect_get_conn_cls)  \
  X(H5VLobject)                   \
  X(H5Zfilter_avail)              \
  X(H5Zget_filter_info)           \
  X(H5Tfind)                      \
  X(H5Tconvert)                   \
  X(H5Tget_class)                 \
  X(H5Tget_super)                 \
  X(H5Tget_nmembers)              \
  X(H5Tget_member_type)           \
  X(H5Tget_member_name)           \
  X(H5Tget_member_offset)         \
  X(H5Tget_member_value)          \
  X(H5Tget_order)                 \
  X(H5Tget_precision)             \
  X(H5Tget_offset)                \
  X(H5Tget_sign)                  \
  X(H5Tget_fields)                \
  X(H5Tget_ebias)                 \
  X(H5Tget_norm)                  \
  X(H5Tget_strpad)                \
  X(H5Tis_variable_str)           \
  X(H5Tcommitted)                 \
  X(H5Tcreate)                    \
  X(H5Tcopy)                      \
  X(H5Tencode)                    \
  X(H5Tequal)                     \
  X(H5Tget_size)                  \
  X(H5Tlock)

namespace h5jet::host {

// Not part of HDF5's interface, but exported by its usual builds and the same in every version that h5jet serves.
struct InnerFunctions {
  void* (*object)(hid_t, H5I_type_t) = nullptr;
  int (*extent)(const void* space, hsize_t* sizes, hsize_t* limits) = nullptr;
  hssize_t (*selected_elements)(const void* space) = nullptr;
  H5S_sel_type (*selection_kind)(const void* space) = nullptr;
  htri_t (*selection_valid)(const void* space) = nullptr;
  herr_t (*bounds)(const void* space, hsize_t* first, hsize_t* last) = nullptr;
  int (*compare_types)(const void* first, const void* second, bool superset) = nullptr;
};

struct Api {
#define H5JET_POINTER(name) decltype(&::name) name = nullptr;
  H5JET_HDF5_FUNCTIONS(H5JET_POINTER)
#undef H5JET_POINTER

  // Null in a library built without its deprecated functions.
  herr_t (*get_auto1)(herr_t (**)(void*), void**) = nullptr;
  herr_t (*set_auto1)(herr_t (*)(void*), void*) = nullptr;

  // One pair is null: HDF5 2 changed how a connector opens an API context.
  herr_t (*start_lib_state)() = nullptr;
  herr_t (*finish_lib_state)() = nullptr;
  herr_t (*open_lib_context)(void**) = nullptr;
  herr_t (*close_lib_context)(void*) = nullptr;

  // Null in a library that is not thread-safe.
  herr_t (*try_lock)(unsigned count, bool* acquired) = nullptr;
  herr_t (*unlock)(unsigned* count) = nullptr;

  const hid_t* default_dataset_access = nullptr;  // only a hint: a program may have its own copy of this variable
  std::optional<InnerFunctions> inner;
  void* find_filter = nullptr;                              // H5Z_find if it is exported, for filter_table.cc alone
  std::size_t (*hold_vol_object)(void*) = nullptr;          // H5VL_object_inc_rc if it is exported
  herr_t (*complete_creation_list)(const void*) = nullptr;  // H5D_flush_layout_to_dcpl, from HDF5 2
  bool parallel = false;                                    // built with MPI

  // Looks every function up in `library`, a handle from dlopen. Empty if one is missing, as before HDF5 1.14.
  static std::optional<Api> bind(void* library) noexcept;
};

// Owns one reference to an HDF5 identifier of any kind; a negative one is none.
class Id {
 public:
  Id(const Api& h5, hid_t id) noexcept : h5_(h5), id_(id) {}
  Id(const Id&) = delete;
  Id& operator=(const Id&) = delete;
  ~Id() {
    if (id_ >= 0) h5_.H5Idec_ref(id_);
  }

  [[nodiscard]] hid_t get() const noexcept { return id_; }
  explicit operator bool() const noexcept { return id_ >= 0; }

 private:
  const Api& h5_;
  hid_t id_;
};

// A property list of the same class as `list`, with default values. The classes themselves are data symbols.
hid_t new_list_like(const Api& h5, hid_t list) noexcept;

}  // namespace h5jet::host
