// Any range, with the default for everything.
#include "freespace/classes/builtin.h"

namespace h5jet::freespace {

constinit const h5jet_section_class kPlainClass{.version = H5JET_SECTION_CLASS_VERSION, .type = 1, .name = "plain"};

}  // namespace h5jet::freespace
