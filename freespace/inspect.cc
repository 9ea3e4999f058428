#include "freespace/inspect.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <memory>
#include <optional>
#include <stdexcept>

#include "base/messages.h"
#include "freespace/posix_disk.h"
#include "freespace/superblock.h"

namespace h5jet::freespace {
namespace {

ClassReport describe(const SectionGroup& group, ClassList classes, std::uint64_t block_size) {
  ClassReport report{.name = group.name, .type = group.type};
  std::optional<CheckedClass> owner;
  for (const h5jet_section_class* table : classes) {
    if (table->type == group.type && table->name == group.name) owner.emplace(*table, block_size);
  }
  for (std::size_t i = 0; i < group.ranges.size(); ++i) {
    report.bytes += group.ranges[i].size;
    report.sections.push_back({group.ranges[i]});
    if (!owner || !owner->started()) continue;
    std::optional<Section> section = owner->deserialize(group.ranges[i], group.state(i));
    if (!section) section = owner->add(group.ranges[i], nullptr);
    if (!section) continue;
    report.sections.back().note = owner->debug(*section);
    owner->free(*section);
  }
  return report;
}

}  // namespace

SpaceReport inspect(const std::string& path, ClassList classes) {
  int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) {
    const int cause = errno;
    throw std::runtime_error("cannot open " + path + ": " + error_text(cause));
  }
  const std::unique_ptr<int, void (*)(int*)> closer(&descriptor, [](int* opened) { close(*opened); });

  const PosixDisk disk(descriptor);
  struct stat status{};
  if (!disk.is_regular_file() || fstat(descriptor, &status) != 0) throw std::runtime_error(path + " is not a file");
  const std::optional<Range> allocated = read_allocated_range(disk);
  if (!allocated) throw std::runtime_error(path + " is not an HDF5 file");

  const FoundLedger found = find_ledger(disk, *allocated);
  SpaceReport report{.file_bytes = static_cast<std::uint64_t>(status.st_size),
                     .disk_bytes = static_cast<std::uint64_t>(status.st_blocks) * 512,
                     .state = found.state};
  if (found.state == LedgerState::valid) report.ledger = found.ledger.place();
  for (const SectionGroup& group : found.ledger.groups) {
    report.classes.push_back(describe(group, classes, disk.block_size()));
  }
  return report;
}

}  // namespace h5jet::freespace
