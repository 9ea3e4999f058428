// Finds section classes by the names that the `section_classes` setting gives.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "h5jet/section_class.h"

namespace h5jet::freespace {

struct Registry {
  std::vector<const h5jet_section_class*> classes;
  std::vector<std::string> problems;  // one for each name that was left out
};

// Each name is that of a built-in class or the absolute path of a shared library, which stays loaded.
Registry load_classes(std::span<const std::string> names);

// Why a table from outside cannot join `others`, or nothing.
std::string fault_in(const h5jet_section_class* table, std::span<const h5jet_section_class* const> others);

// The classes of this process's settings. Warns of each problem once, and is never destroyed.
const Registry& configured_classes();

}  // namespace h5jet::freespace
