#include "codec/registry.h"

namespace h5jet::codec {

std::unique_ptr<Filter> make_filter(unsigned id, Parameters parameters) {
#define H5JET_MAKE_FILTER(filter_id, name) \
  case filter_id:                          \
    return make_##name(parameters);

  switch (id) {
    H5JET_FILTERS(H5JET_MAKE_FILTER)
    default:
      return nullptr;
  }
#undef H5JET_MAKE_FILTER
}

}  // namespace h5jet::codec
