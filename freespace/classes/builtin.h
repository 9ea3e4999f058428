// The classes that come with h5jet. Their types and serial forms are part of the ledger's format.
#pragma once

#include <array>

#include "h5jet/section_class.h"

namespace h5jet::freespace {

extern const h5jet_section_class kPlainClass;
extern const h5jet_section_class kSmallClass;
extern const h5jet_section_class kPunchedClass;

inline constexpr std::array kBuiltIn{&kSmallClass, &kPunchedClass, &kPlainClass};

}  // namespace h5jet::freespace
