#include "connector/describe/virtual.h"

#include <algorithm>
#include <string_view>

#include "connector/host/errors.h"

namespace h5jet::describe {
namespace {

std::string_view without_folder(std::string_view path) { return path.substr(path.rfind('/') + 1); }

}  // namespace

bool may_draw_on(const host::NativeDataset& dataset, const std::string& file_name) {
  const host::Api& h5 = dataset.library.h5;
  const host::Aside aside(h5);
  const host::Id list(h5, dataset.creation_list());
  std::size_t count = 0;
  if (!list || h5.H5Pget_virtual_count(list.get(), &count) < 0) return true;
  for (std::size_t i = 0; i < count; ++i) {
    std::string source(std::max<ssize_t>(h5.H5Pget_virtual_filename(list.get(), i, nullptr, 0), 0), '\0');
    if (h5.H5Pget_virtual_filename(list.get(), i, source.data(), source.size() + 1) < 0) return true;
    const std::string_view name = without_folder(source);
    const std::size_t pattern = name.find('%');
    if (pattern == std::string_view::npos ? name == without_folder(file_name)
                                          : without_folder(file_name).starts_with(name.substr(0, pattern))) {
      return true;
    }
  }
  return false;
}

}  // namespace h5jet::describe
