#include "connector/describe/transfer.h"

#include "connector/host/errors.h"

namespace h5jet::describe {
namespace {

bool steers_conversion(const host::Api& h5, hid_t list, std::size_t element_size) {
  H5T_conv_except_func_t callback = nullptr;
  void* data = nullptr;
  if (h5.H5Pget_type_conv_cb(list, &callback, &data) < 0 || callback != nullptr) return true;
  void* buffer = nullptr;
  void* background = nullptr;
  const std::size_t size = h5.H5Pget_buffer(list, &buffer, &background);
  return buffer != nullptr || background != nullptr || size < element_size;
}

}  // namespace

std::optional<Reason> refuse_transfer(const host::Library& library, hid_t list, std::size_t converted_size) {
  if (list == library.default_transfer) return std::nullopt;
  const host::Api& h5 = library.h5;
  const host::ErrorStackGuard error_guard(h5);
  int collective = 0;
  if (h5.parallel && (h5.H5Pget(list, "io_xfer_mode", &collective) < 0 || collective != 0)) return Reason::mpi;
  if (!h5.has(host::Feature::kTransferProperties)) return Reason::transfer_property;

  struct {
    void* function = nullptr;
    void* data = nullptr;
  } on_filter_failure;
  if (h5.H5Pget(list, "filter_cb", &on_filter_failure) < 0 || on_filter_failure.function != nullptr) {
    return Reason::transfer_property;
  }
  if (converted_size > 0 && steers_conversion(h5, list, converted_size)) return Reason::transfer_property;
  // It is an error to ask for an absent transform, but H5Pget would leak a copy of a present one.
  if (h5.H5Pget_data_transform(list, nullptr, 0) >= 0) return Reason::transfer_property;
  return std::nullopt;
}

}  // namespace h5jet::describe
