#include "connector/describe/type.h"

#include "connector/describe/type_leaf.h"
#include "connector/describe/type_plan.h"
#include "connector/describe/type_probe.h"
#include "record/float_mode.h"

namespace h5jet::describe {

bool is_fixed_size(const host::Api& h5, hid_t type) {
  switch (static_cast<int>(h5.H5Tget_class(type))) {
    case kComplexClass:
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
  if (!is_fixed_size(h5, source)) return std::nullopt;
  if (h5.H5Tequal(source, target) > 0) return record::Conversion::identity(h5.H5Tget_size(source));
  if (!h5.has(host::Feature::kConversions) || !is_fixed_size(h5, target)) return std::nullopt;

  const record::DefaultFloatMode mode;  // also hides from the caller the exceptions that probes raise
  const std::optional<TypePlanner::Plan> plan = TypePlanner(h5).plan(source, target);
  if (!plan || (!plan->conversion.writes_whole_target() && !plan->sees_target)) return std::nullopt;
  const std::optional<Probe> probe = Probe::run_on_pattern(h5, source, target);
  return probe && probe->agrees_with(plan->conversion) ? std::optional(plan->conversion) : std::nullopt;
}

}  // namespace h5jet::describe
