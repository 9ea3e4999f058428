#include "connector/catalog/catalog.h"

#include <algorithm>
#include <utility>

namespace h5jet::catalog {

// A file and its datasets point at each other.
Catalog::~Catalog() {
  for (const auto& [number, file] : files_) file->datasets.clear();
}

std::shared_ptr<File> Catalog::make_file(unsigned long number) {
  if (std::shared_ptr<File> file = file_numbered(number)) return file;
  auto file = std::make_shared<File>();
  file->number = number;
  // HDF5 numbers files as it opens them. One with an older number has been open all along, as a virtual dataset's
  // source.
  file->has_unseen_writes = number <= std::exchange(highest_number_, std::max(highest_number_, number));
  files_.emplace(number, file);
  return file;
}

void Catalog::forget_if_unused(const File& file) noexcept {
  if (!file.handles.empty() || !file.datasets.empty()) return;
  const unsigned long number = file.number;
  files_.erase(number);
}

File& Catalog::add_file_handle(void* pointer, unsigned long number) {
  const std::shared_ptr<File> file = make_file(number);
  file->handles.reserve(file->handles.size() + 1);
  file_handles_[pointer] = file;
  file->handles.push_back(pointer);
  return *file;
}

void Catalog::remove_file_handle(void* pointer) noexcept {
  const auto node = file_handles_.extract(pointer);
  if (!node) return;
  std::erase(node.mapped()->handles, pointer);
  forget_if_unused(*node.mapped());
}

std::shared_ptr<File> Catalog::file_of_handle(void* pointer) const {
  const auto found = file_handles_.find(pointer);
  return found == file_handles_.end() ? nullptr : found->second;
}

std::shared_ptr<File> Catalog::file_numbered(unsigned long number) const {
  const auto found = files_.find(number);
  return found == files_.end() ? nullptr : found->second;
}

Handle* Catalog::find(void* pointer) {
  const auto found = handles_.find(pointer);
  return found == handles_.end() ? nullptr : &found->second;
}

DatasetPtr Catalog::dataset_named(const host::Identity& identity) const {
  const std::shared_ptr<File> file = file_numbered(identity.file);
  if (!file) return nullptr;
  const auto found = file->datasets.find(identity.token);
  return found == file->datasets.end() ? nullptr : found->second;
}

Handle& Catalog::add_handle(void* pointer, const host::Identity& identity) {
  DatasetPtr dataset = dataset_named(identity);
  const bool known = dataset != nullptr;
  if (!known) dataset = std::make_shared<Dataset>(Dataset{.file = make_file(identity.file), .token = identity.token});
  dataset->handles.reserve(dataset->handles.size() + 1);
  Handle& handle = handles_[pointer] = Handle{.dataset = dataset};
  try {
    if (!known) dataset->file->datasets.emplace(identity.token, dataset);
  } catch (...) {
    handles_.erase(pointer);
    throw;
  }
  dataset->handles.push_back(pointer);
  dataset->reopened = dataset->reopened || dataset->closed_at;
  reopen(*dataset);
  return handle;
}

void Catalog::remove_handle(void* pointer, bool keep_dataset) noexcept {
  const auto node = handles_.extract(pointer);
  if (!node) return;
  const DatasetPtr& dataset = node.mapped().dataset;
  std::erase(dataset->handles, pointer);
  if (!dataset->handles.empty()) return;
  if (keep_dataset && !dataset->is_damaged) {
    closed_.splice(closed_.end(), dataset->spare_node);
    dataset->closed_at = std::prev(closed_.end());
    closed_.back() = dataset;
  } else {
    forget(*dataset);
  }
}

void Catalog::reopen(Dataset& dataset) noexcept {
  if (!dataset.closed_at) return;
  dataset.spare_node.splice(dataset.spare_node.end(), closed_, *dataset.closed_at);
  dataset.closed_at.reset();
  dataset.spare_node.back() = nullptr;
}

void Catalog::forget(Dataset& dataset) noexcept {
  if (std::exchange(dataset.forgotten, true)) return;
  const std::shared_ptr<File> file = dataset.file;
  const auto node = file->datasets.extract(dataset.token);  // keeps it alive to the end
  for (void* pointer : dataset.handles) handles_.erase(pointer);
  dataset.handles.clear();
  reopen(dataset);
  forget_if_unused(*file);
}

std::vector<DatasetPtr> Catalog::datasets() const {
  std::vector<DatasetPtr> all;
  for (const auto& [number, file] : files_) {
    for (const auto& [token, dataset] : file->datasets) all.push_back(dataset);
  }
  return all;
}

std::vector<DatasetPtr> Catalog::datasets_of(const File& file) {
  std::vector<DatasetPtr> all;
  all.reserve(file.datasets.size());
  for (const auto& [token, dataset] : file.datasets) all.push_back(dataset);
  return all;
}

}  // namespace h5jet::catalog
