// The functions of one loaded HDF5 library. The plugin links to none, because a process can hold several.
#pragma once

#include <hdf5.h>

#include <array>
#include <cstdint>
#include <optional>

#include "connector/host/function.h"

// Each public function that h5jet calls, and the `Feature` that needs it.
// Use no HDF5 data symbol, nor a macro that hides one, such as H5T_NATIVE_INT or H5P_FILE_ACCESS.
#define H5JET_HDF5_FUNCTIONS(X)                     \
  X(H5atclose, kCore)                               \
  X(H5free_memory, kCore)                           \
  X(H5Eauto_is_v2, kCore)                           \
  X(H5Eclear2, kCore)                               \
  X(H5Eget_auto2, kCore)                            \
  X(H5Eget_current_stack, kCore)                    \
  X(H5Eget_num, kCore)                              \
  X(H5Eset_auto2, kCore)                            \
  X(H5Eset_current_stack, kCore)                    \
  X(H5Ewalk2, kCore)                                \
  X(H5Idec_ref, kCore)                              \
  X(H5Iget_type, kCore)                             \
  X(H5Pcreate, kCore)                               \
  X(H5Pfill_value_defined, kCore)                   \
  X(H5Pget, kCore)                                  \
  X(H5Pget_alloc_time, kCore)                       \
  X(H5Pget_chunk, kCore)                            \
  X(H5Pget_chunk_opts, kCore)                       \
  X(H5Pget_class, kCore)                            \
  X(H5Pget_driver, kCore)                           \
  X(H5Pget_fill_time, kCore)                        \
  X(H5Pget_filter2, kCore)                          \
  X(H5Pget_layout, kCore)                           \
  X(H5Pget_nfilters, kCore)                         \
  X(H5Screate_simple, kCore)                        \
  X(H5Sget_select_bounds, kCore)                    \
  X(H5Sget_select_npoints, kCore)                   \
  X(H5Sget_select_type, kCore)                      \
  X(H5Sget_simple_extent_dims, kCore)               \
  X(H5Sselect_hyperslab, kCore)                     \
  X(H5Sselect_valid, kCore)                         \
  X(H5Tequal, kCore)                                \
  X(H5Tget_class, kCore)                            \
  X(H5Tget_size, kCore)                             \
  X(H5VLobject, kCore)                              \
  X(H5Zfilter_avail, kCore)                         \
  X(H5Zget_filter_info, kCore)                      \
  X(H5Ecreate_msg, kWrites)                         \
  X(H5Epush2, kWrites)                              \
  X(H5Eregister_class, kWrites)                     \
  X(H5Fget_obj_count, kWrites)                      \
  X(H5Fget_obj_ids, kWrites)                        \
  X(H5Tcommitted, kWrites)                          \
  X(H5Tconvert, kConversions)                       \
  X(H5Tfind, kConversions)                          \
  X(H5Tget_ebias, kConversions)                     \
  X(H5Tget_fields, kConversions)                    \
  X(H5Tget_member_name, kConversions)               \
  X(H5Tget_member_offset, kConversions)             \
  X(H5Tget_member_value, kConversions)              \
  X(H5Tget_norm, kConversions)                      \
  X(H5Tget_offset, kConversions)                    \
  X(H5Tget_order, kConversions)                     \
  X(H5Tget_precision, kConversions)                 \
  X(H5Tget_sign, kConversions)                      \
  X(H5Tget_strpad, kConversions)                    \
  X(H5Ssel_iter_close, kIrregularSelections)        \
  X(H5Ssel_iter_create, kIrregularSelections)       \
  X(H5Ssel_iter_get_seq_list, kIrregularSelections) \
  X(H5Pget_buffer, kTransferProperties)             \
  X(H5Pget_data_transform, kTransferProperties)     \
  X(H5Pget_type_conv_cb, kTransferProperties)       \
  X(H5Pget_virtual_count, kVirtual)                 \
  X(H5Pget_virtual_dsetname, kVirtual)              \
  X(H5Pget_virtual_filename, kVirtual)              \
  X(H5Pget_virtual_prefix, kVirtual)                \
  X(H5Pget_virtual_srcspace, kVirtual)              \
  X(H5Pget_virtual_vspace, kVirtual)                \
  X(H5Pset_chunk_cache, kVirtual)                   \
  X(H5Scopy, kVirtual)                              \
  X(H5Soffset_simple, kVirtual)                     \
  X(H5allocate_memory, kFilterTrials)               \
  X(H5FDclose, kReclaim)                            \
  X(H5FDopen, kReclaim)                             \
  X(H5Pget_file_space_strategy, kReclaim)           \
  X(H5Pget_mdc_image_config, kReclaim)              \
  X(H5Pget_sizes, kReclaim)                         \
  X(H5Dcreate_anon, kProbes)                        \
  X(H5Dget_create_plist, kProbes)                   \
  X(H5Dread, kProbes)                               \
  X(H5Dwrite, kProbes)                              \
  X(H5Fclose, kProbes)                              \
  X(H5Fcreate, kProbes)                             \
  X(H5Pset_chunk, kProbes)                          \
  X(H5Pset_fclose_degree, kProbes)                  \
  X(H5Pset_fletcher32, kProbes)                     \
  X(H5Pset_vol, kProbes)                            \
  X(H5Tcreate, kProbes)                             \
  X(H5VLregister_connector, kProbes)                \
  X(H5get_libversion, kOptional)                    \
  X(H5FDdriver_query, kOptional)                    \
  X(H5Pget_userblock, kOptional)                    \
  X(H5Pget_vlen_mem_manager, kOptional)             \
  X(H5Pget_external_count, kOptional)               \
  X(H5Sget_select_hyper_blocklist, kOptional)       \
  X(H5Sget_select_hyper_nblocks, kOptional)         \
  X(H5Tget_cset, kOptional)                         \
  X(H5Pget_fill_value, kOptional)                   \
  X(H5Pget_page_buffer_size, kOptional)             \
  X(H5Pset_fapl_core, kOptional)                    \
  X(H5Pset_fapl_sec2, kOptional)                    \
  X(H5Sget_regular_hyperslab, kOptional)            \
  X(H5Sis_regular_hyperslab, kOptional)             \
  X(H5Tcopy, kOptional)                             \
  X(H5Tencode, kOptional)                           \
  X(H5Tget_member_type, kOptional)                  \
  X(H5Tget_nmembers, kOptional)                     \
  X(H5Tget_super, kOptional)                        \
  X(H5Tis_variable_str, kOptional)                  \
  X(H5Tvlen_create, kOptional)                      \
  X(H5Tlock, kOptional)                             \
  X(H5VLclose, kOptional)                           \
  X(H5VLget_connector_id_by_name, kOptional)        \
  X(H5VLget_connector_id_by_value, kOptional)       \
  X(H5VLintrospect_get_conn_cls, kOptional)

namespace h5jet::host {

// What is lost when the library lacks a function.
enum class Feature : std::uint8_t {
  kCore,  // every served call
  kWrites,
  kConversions,
  kIrregularSelections,
  kTransferProperties,  // calls with a dxpl other than the default
  kVirtual,             // reads of virtual datasets
  kFilterTrials,        // filters that are not built into HDF5
  kReclaim,
  kProbes,
  kOptional,  // only the call itself: each caller has a safe answer for its failure
};

// Private to HDF5, but exported by its usual builds, with the same signatures in every tested version.
struct InnerFunctions {
  Function<void*(hid_t, H5I_type_t)> object;
  Function<int(const void* space, hsize_t* dims, hsize_t* maxdims)> extent;
  Function<hssize_t(const void* space)> selected_elements;
  Function<H5S_sel_type(const void* space)> selection_kind;
  Function<htri_t(const void* space)> selection_valid;
  Function<herr_t(const void* space, hsize_t* first, hsize_t* last)> bounds;
  Function<int(const void* first, const void* second, bool superset)> compare_types;
};

class Api {
 public:
  // Looks every function up in `library`, a handle from dlopen, and leaves its error stack as it was.
  static Api look_up(void* library) noexcept;
  // The same, but empty if a function of `Feature::kCore` is missing, as before HDF5 1.14.
  static std::optional<Api> bind(void* library) noexcept;

  [[nodiscard]] bool has(Feature feature) const { return missing_[static_cast<std::size_t>(feature)] == nullptr; }
  // The name of a function that the library lacks, for the first feature that has one; or null.
  [[nodiscard]] const char* first_missing() const noexcept;

  // Never null: a missing function is replaced by one that returns HDF5's value for failure.
#define H5JET_POINTER(name, feature) Function<decltype(::name)> name;
  H5JET_HDF5_FUNCTIONS(H5JET_POINTER)
#undef H5JET_POINTER

  // H5Eget_auto1 and H5Eset_auto1. Null in a library built without its deprecated functions.
  Function<herr_t(herr_t (**)(void*), void**)> get_auto1;
  Function<herr_t(herr_t (*)(void*), void*)> set_auto1;

  // One pair is null: HDF5 2 changed how a connector opens an API context.
  Function<herr_t()> start_lib_state;
  Function<herr_t()> finish_lib_state;
  Function<herr_t(void**)> open_lib_context;
  Function<herr_t(void*)> close_lib_context;

  // H5TSmutex_acquire and H5TSmutex_release. Null in a library that is not thread-safe.
  Function<herr_t(unsigned count, bool* acquired)> try_lock;
  Function<herr_t(unsigned* count)> unlock;

  // H5P_DATASET_ACCESS_DEFAULT. Only a hint, since a copy relocation gives a program its own copy of the variable.
  const hid_t* default_dataset_access = nullptr;
  bool parallel = false;  // built with MPI

  // Private to HDF5, and so null on an untested version, or where they are not exported.
  std::optional<InnerFunctions> inner;
  Function<void()> find_filter;  // H5Z_find, whose signatures filter_table.cc knows
  Function<herr_t(void*, H5FD_mem_t, haddr_t, std::size_t, void*)> read_block;  // H5F_block_read
  Function<haddr_t(void*, H5FD_mem_t, hsize_t)> allocate_in_file;               // H5MF_alloc
  Function<std::size_t(void*)> hold_vol_object;                                 // H5VL_object_inc_rc
  Function<herr_t(const void*)> flush_layout_to_dcpl;                           // H5D_flush_layout_to_dcpl, from HDF5 2
  // H5VL_set_vol_wrapper and H5VL_reset_vol_wrapper. The first is null unless the second and `inner` are there.
  Function<herr_t(const void* vol_object)> set_wrap_context;
  Function<herr_t()> reset_wrap_context;
  // H5F_prefix_open_file and H5F_efc_close. Call them only under `Capabilities::opens_source_files`.
  Function<herr_t(bool may_be_missing, void** file, void* parent, int prefix_kind, const char* prefix, const char* name,
                  unsigned intent, hid_t fapl)>
      search_for_file;
  Function<herr_t(void* parent, void* file)> release_found_file;

 private:
  void find_public(void* library) noexcept;
  void find_private(void* library) noexcept;

  std::array<const char*, static_cast<std::size_t>(Feature::kOptional) + 1> missing_{};  // names, by feature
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

}  // namespace h5jet::host
