#include "tools/source_file.h"

#include <string_view>

#include "tools/process.h"

namespace h5jet::tools {

fs::path find_source_file(const fs::path& virtual_file, const fs::path& name) {
  if (name.is_absolute() && path_exists(name)) return name;
  const fs::path relative = name.is_absolute() ? name.filename() : name;
  const fs::path origin = fs::absolute(virtual_file).parent_path();

  constexpr std::string_view kOrigin = "${ORIGIN}";
  Paths folders = folders_in(variable("HDF5_VDS_PREFIX"));
  for (std::string& folder : folders) {
    if (folder.starts_with(kOrigin)) folder.replace(0, kOrigin.size(), origin.string() + '/');
  }
  folders.insert(folders.end(), {origin.string(), ".", resolved(virtual_file).parent_path().string()});
  for (const std::string& folder : folders) {
    if (path_exists(folder / relative)) return folder / relative;
  }
  return {};
}

}  // namespace h5jet::tools
