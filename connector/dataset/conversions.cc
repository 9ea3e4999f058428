#include "connector/dataset/conversions.h"

#include <algorithm>

#include "connector/describe/type.h"
#include "connector/host/errors.h"
#include "connector/host/shortcuts.h"

namespace h5jet::dataset {

ConversionPtr Conversions::find(const Request& request) {
  const host::Api& h5 = context_.h5();
  const hid_t memory_type = request.memory_type;
  const auto planned = std::ranges::find_if(planned_, [&](const Planned& each) {
    return each.direction == request.direction && host::is_same_type(h5, each.memory_type, memory_type);
  });
  if (planned != planned_.end()) {
    if (planned->functions == Functions{} || planned->functions == functions_for(request)) return planned->conversion;
    planned_.erase(planned);
  }
  if (file_type_ >= 0 && host::is_same_type(h5, file_type_, memory_type)) {
    ConversionPtr identity = std::make_shared<record::Conversion>(record::Conversion::identity(element_size_));
    remember({file_type_, request.direction, identity});
    return identity;
  }

  if (h5.H5Iget_type(memory_type) != H5I_DATATYPE) return nullptr;
  const host::ErrorStackGuard error_guard(h5);
  if (!describe::is_fixed_size(h5, memory_type)) return nullptr;
  const host::Id asked_type(h5, file_type_ < 0 ? context_.native(request.handle).type() : H5I_INVALID_HID);
  const hid_t file_type = asked_type ? asked_type.get() : file_type_;
  if (file_type < 0) return nullptr;
  std::optional<record::Conversion> plan = request.direction == Direction::kRead
                                               ? describe::plan_conversion(h5, file_type, memory_type)
                                               : describe::plan_conversion(h5, memory_type, file_type);
  ConversionPtr conversion = plan ? std::make_shared<record::Conversion>(std::move(*plan)) : nullptr;
  if (const hid_t copy = file_type_ < 0 ? H5I_INVALID_HID : context_.types().copy_of(h5, memory_type); copy >= 0)
    remember({copy, request.direction, conversion, conversion ? functions_for(request) : Functions{}});
  return conversion;
}

Conversions::Functions Conversions::functions_for(const Request& request) {
  const host::Api& h5 = context_.h5();
  H5T_cdata_t* path = nullptr;
  return {.for_pair = request.direction == Direction::kRead ? h5.H5Tfind(file_type_, request.memory_type, &path)
                                                            : h5.H5Tfind(request.memory_type, file_type_, &path),
          .registrations = context_.types().count_registrations(h5, file_type_)};
}

void Conversions::remember(Planned planned) {
  constexpr std::size_t kMostPlanned = 16;
  if (planned_.size() == kMostPlanned) planned_.pop_back();
  planned_.push_back(std::move(planned));
}

}  // namespace h5jet::dataset
