#include "connector/describe/type.h"

namespace h5jet::describe {

bool is_fixed_size(const host::Api& h5, hid_t type) {
  switch (h5.H5Tget_class(type)) {
    case H5T_INTEGER:
    case H5T_FLOAT:
    case H5T_TIME:
    case H5T_BITFIELD:
    case H5T_OPAQUE:
    case H5T_ENUM:
      return true;
    case H5T_STRING:
      return h5.H5Tis_variable_str(type) == 0;
    case H5T_ARRAY: {
      const host::Id element(h5, h5.H5Tget_super(type));
      return element && is_fixed_size(h5, element.get());
    }
    case H5T_COMPOUND: {
      const int members = h5.H5Tget_nmembers(type);
      for (int i = 0; i < members; ++i) {
        const host::Id member(h5, h5.H5Tget_member_type(type, i));
        if (!member || !is_fixed_size(h5, member.get())) return false;
      }
      return members >= 0;
    }
    default:
      return false;
  }
}

std::optional<record::Conversion> plan_conversion(const host::Api& h5, hid_t source, hid_t target) {
  if (h5.H5Tequal(source, target) <= 0 || !is_fixed_size(h5, source)) return std::nullopt;
  return record::Conversion::identity(h5.H5Tget_size(source));
}

}  // namespace h5jet::describe
