#include "connector/host/errors.h"

namespace h5jet::host {
namespace {

const char* first_error(const Api& h5, H5E_direction_t direction) noexcept {
  const char* description = nullptr;
  const H5E_walk2_t first = [](unsigned, const H5E_error2_t* error, void* found) -> herr_t {
    *static_cast<const char**>(found) = error->desc;
    return 1;
  };
  h5.H5Ewalk2(H5E_DEFAULT, direction, first, static_cast<void*>(&description));
  return description == nullptr ? "" : description;
}

}  // namespace

const char* innermost_error(const Api& h5) noexcept { return first_error(h5, H5E_WALK_UPWARD); }
const char* outermost_error(const Api& h5) noexcept { return first_error(h5, H5E_WALK_DOWNWARD); }

ErrorStackGuard::ErrorStackGuard(const Api& h5) noexcept : h5_(h5) {
  if (h5.H5Eget_num(H5E_DEFAULT) > 0) earlier_ = h5.H5Eget_current_stack();
  h5.H5Eauto_is_v2(H5E_DEFAULT, &is_v2_);
  if (is_v2_ != 0) {
    h5.H5Eget_auto2(H5E_DEFAULT, &print2_, &print_data_);
    if (print2_ != nullptr) h5.H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  } else if (h5.get_auto1 != nullptr) {
    h5.get_auto1(&print1_, &print_data_);
    if (print1_ != nullptr) h5.set_auto1(nullptr, nullptr);
  }
}

ErrorStackGuard::~ErrorStackGuard() {
  if (print2_ != nullptr) h5_.H5Eset_auto2(H5E_DEFAULT, print2_, print_data_);
  if (print1_ != nullptr) h5_.set_auto1(print1_, print_data_);
  if (earlier_ >= 0) {
    h5_.H5Eset_current_stack(earlier_);
  } else {
    h5_.H5Eclear2(H5E_DEFAULT);
  }
}

void ErrorClass::push(const Api& h5, const char* message) noexcept {
  if (class_ < 0) {
    const ErrorStackGuard error_guard(h5);
    class_ = h5.H5Eregister_class("h5jet", "h5jet", H5JET_VERSION);
    major_ = h5.H5Ecreate_msg(class_, H5E_MAJOR, "h5jet connector");
    minor_ = h5.H5Ecreate_msg(class_, H5E_MINOR, "Operation failed");
  }
  h5.H5Epush2(H5E_DEFAULT, "h5jet", "h5jet", 0, class_, major_, minor_, "%s", message);
}

}  // namespace h5jet::host
