#include "freespace/registry.h"

#include <dlfcn.h>

#include <algorithm>
#include <string_view>

#include "base/messages.h"
#include "base/once.h"
#include "base/settings.h"
#include "freespace/checked_class.h"
#include "freespace/classes/builtin.h"

namespace h5jet::freespace {
namespace {

const h5jet_section_class* built_in(std::string_view name) {
  const auto* found = std::ranges::find(kBuiltIn, name, &h5jet_section_class::name);
  return found == kBuiltIn.end() ? nullptr : *found;
}

std::string add_library(const std::string& path, std::vector<const h5jet_section_class*>& classes) {
  if (!path.starts_with('/')) return "it is neither built in nor an absolute path";
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = library == nullptr ? nullptr : dlsym(library, "h5jet_get_section_class");
  if (entry == nullptr) {
    const char* cause = dlerror();
    return cause != nullptr ? cause : "h5jet_get_section_class is null";
  }
  const h5jet_section_class* table = reinterpret_cast<decltype(&h5jet_get_section_class)>(entry)();
  std::string fault = fault_in(table, classes);
  if (fault.empty()) classes.push_back(table);
  return fault;
}

}  // namespace

std::string fault_in(const h5jet_section_class* table, std::span<const h5jet_section_class* const> others) {
  if (table == nullptr) return "it returned no table";
  if (table->version != H5JET_SECTION_CLASS_VERSION) {
    return "it has interface version " + std::to_string(table->version) + ", and this h5jet knows only version 1";
  }
  if (table->name == nullptr || !is_class_name(table->name)) return "its name is not 1 to 15 of a-z, 0-9 and _";
  if (table->type < H5JET_FIRST_OUTSIDE_TYPE) return "its type is below 256";
  if (table->serial_size > H5JET_LARGEST_SERIAL_SIZE) return "its serial_size is above 256";
  if ((table->flags & ~H5JET_CLASS_PUNCH) != 0) return "it has unknown flags";
  const auto clashes = [&](const h5jet_section_class* other) {
    return other->type == table->type || std::string_view(other->name) == table->name;
  };
  if (std::ranges::any_of(others, clashes) || built_in(table->name) != nullptr) {
    return "another class has its type or name";
  }
  return "";
}

Registry load_classes(std::span<const std::string> names) {
  Registry registry;
  for (const std::string& name : names) {
    if (const h5jet_section_class* table = built_in(name)) {
      if (std::ranges::count(registry.classes, table) == 0) registry.classes.push_back(table);
    } else if (const std::string fault = add_library(name, registry.classes); !fault.empty()) {
      registry.problems.push_back(("cannot use the section class " + name).append(": ").append(fault));
    }
  }
  return registry;
}

const Registry& configured_classes() {
  static constinit std::atomic<const Registry*> loaded{nullptr};
  return made_once(
      loaded, [] { return std::make_unique<const Registry>(load_classes(settings().section_classes)); },
      [](const Registry& made) { std::ranges::for_each(made.problems, warn); });
}

}  // namespace h5jet::freespace
