#include "connector/dataset/commit.h"

namespace h5jet::dataset {
namespace {

// Stores the dirty chunks of the files that `chosen` accepts.
template <typename Predicate>
void store_files(Context& context, const Predicate& chosen) noexcept {
  context.write_behind().commit_if([&](const engine::Array& array) {
    const std::shared_ptr<catalog::File> file = context.catalog().file_numbered(array.sink().file_id());
    return file && chosen(*file) && !file->writes.belong_to_parent(file->description->descriptor);
  });
}

}  // namespace

void commit(DatasetIo& io) {
  io.store();
  if (const std::optional<std::string> failure = io.failure()) throw Error(*failure);
}

void commit(Context& context, catalog::File& file) {
  if (file.writes.any()) store_files(context, [&](const catalog::File& each) { return &each == &file; });
  report_failures(file);
}

void commit_mounted(Context& context, const host::Object& object) {
  if (context.write_behind().empty() || !can_ask_file_of(context, object)) return;
  const catalog::Catalog& catalog = context.catalog();
  const std::optional<unsigned long> number = object.file_number();
  if (!number || !catalog.is_mounted(*number)) return;
  store_files(context, [&](const catalog::File& file) { return catalog.is_mounted(file.number); });
  for (const auto& [each, file] : catalog.files()) {
    if (catalog.is_mounted(each)) report_failures(*file);
  }
}

void commit_everything(Context& context, const host::Object& object) {
  store_everything(context);
  if (context.write_behind().empty()) return;
  if (const std::shared_ptr<catalog::File> file = file_of(context, object)) report_failures(*file);
}

void store_everything(Context& context) noexcept {
  store_files(context, [](const catalog::File&) { return true; });
}

void store_own(Context& context) noexcept {
  store_files(context, [](const catalog::File& file) { return !file.writes.are_inherited(); });
}

void report_failures(catalog::File& file) {
  if (!file.writes.has_failure()) return;
  if (const std::optional<std::string> loss = file.writes.take_loss()) throw Error(*loss);
  for (const auto& [token, dataset] : file.datasets) {
    if (const std::optional<std::string> failure = dataset->io ? dataset->io->failure() : std::nullopt)
      throw Error(*failure);
  }
  file.writes.note_recovery();
}

std::shared_ptr<catalog::File> file_of(Context& context, const host::Object& object) {
  if (object.pointer == nullptr || object.type == H5I_BADID) return nullptr;
  const std::optional<unsigned long> number = object.file_number();
  if (!number) throw Error("h5jet could not identify a file");
  return context.catalog().file_numbered(*number);
}

bool can_ask_file_of(const Context& context, const host::Object& object) {
  return !context.saw_mpi_file() || object.type == H5I_FILE || object.type == H5I_DATASET;
}

void invalidate(std::span<const catalog::DatasetPtr> datasets) noexcept {
  for (const catalog::DatasetPtr& dataset : datasets) {
    if (dataset->io) dataset->io->invalidate();
  }
}

void forget_descriptions(std::span<const catalog::DatasetPtr> datasets) noexcept {
  for (const catalog::DatasetPtr& dataset : datasets) {
    if (dataset->io && !dataset->io->outlasts_reload()) dataset->io.reset();
  }
}

bool give_up_memory(Context& context) noexcept {
  context.cache().relieve();
  store_everything(context);
  context.catalog().for_each_dataset([](catalog::Dataset& dataset) {
    if (!dataset.io) return;
    dataset.io->is_dirty() || dataset.io->is_irreplaceable() ? dataset.io->invalidate() : dataset.io.reset();
  });
  context.cache().relieve();
  return context.write_behind().empty();
}

}  // namespace h5jet::dataset
