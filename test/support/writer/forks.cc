// A forked child that looks at everything its parent has open, and must do the parent no harm.
#include "test/support/writer/process.h"
#include "test/support/writer/sequence.h"

namespace writer {
namespace {

// Asking for all the information makes HDF5 look at each dataset's chunk index.
std::set<std::string> visit_datasets(hid_t group) {
  std::set<std::string> paths;
  const auto add = [](hid_t, const char* name, const H5O_info2_t* info, void* found) {
    if (info->type == H5O_TYPE_DATASET) static_cast<std::set<std::string>*>(found)->insert(std::string("/") + name);
    return 0;
  };
  MUST(H5Ovisit3(group, H5_INDEX_NAME, H5_ITER_INC, add, &paths, H5O_INFO_ALL));
  return paths;
}

}  // namespace

bool Sequence::read_in_child() {
  Dataset* viewed = any_with_values();
  if (viewed == nullptr) return false;
  // A child that opened a file itself would leave it marked as being written.
  for (const int index : {0, 1}) file(index);
  if (open_view(*viewed)) ++tally_["view_in_child"];
  // Any of the ways may be the first to look.
  const std::size_t first = dice_.below(kWaysToLook);
  note("from way " + std::to_string(first));
  start_child([&] {
    for (std::size_t i = 0; i < kWaysToLook; ++i) {
      for (Dataset& dataset : datasets_) look_at(dataset, (first + i) % kWaysToLook);
    }
  });
  wait_for_children();
  return true;
}

void Sequence::look_at(Dataset& dataset, std::size_t way) {
  if (dataset.model.values.empty()) return;
  if (way == 0) read_all(handle(dataset), dataset);
  if (way == 1) read_all_transformed(dataset);
  if (way == 2 && dataset.view.id >= 0 && can_use_view(dataset)) read_view(dataset, select_all(dataset.view.extent));
  if (way == 3 && dataset.linked()) REQUIRE(visit_datasets(root(dataset.file)).contains(dataset.path()));
  if (way == 4) query_chunks_of(dataset);
}

}  // namespace writer
