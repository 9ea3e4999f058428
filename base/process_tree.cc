#include "base/process_tree.h"

#include <dirent.h>

#include <algorithm>
#include <climits>
#include <cstdint>
#include <memory>

#include "base/small_file.h"
#include "base/text.h"
#include "base/values.h"

namespace h5jet {
namespace {

constexpr std::uint64_t kForkedWithoutExec = 0x40;  // the kernel's PF_FORKNOEXEC

pid_t parse_id(std::string_view text) { return static_cast<pid_t>(parse_integer(text, 1, INT_MAX).value_or(0)); }

}  // namespace

std::optional<ProcessTree::Status> ProcessTree::status(pid_t process) const {
  const std::string text = read_small_file(folder(process) / "stat").value_or("");
  // After the name, which may hold anything: state, parent, group, session, terminal, its group, flags.
  const auto fields = split(trim(std::string_view(text).substr(text.rfind(')') + 1)), ' ');
  if (fields.size() < 7 || fields[0] == "Z") return std::nullopt;
  return Status{.parent = parse_id(fields[1]),
                .forked_without_exec = (parse_integer(fields[6]).value_or(0) & kForkedWithoutExec) != 0};
}

std::vector<pid_t> ProcessTree::children(pid_t process) const {
  // Each thread lists the children that it started.
  const std::filesystem::path threads = folder(process) / "task";
  // Not directory_iterator: libstdc++'s allocates in a noexcept function, and this runs under tight memory limits.
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(threads.c_str()), closedir);
  std::vector<pid_t> ids;
  while (const dirent* thread = listing ? readdir(listing.get()) : nullptr) {
    if (thread->d_name[0] == '.') continue;
    const std::string list = read_small_file(threads / thread->d_name / "children").value_or("");
    for (const std::string_view word : split(list, ' ')) {
      if (const pid_t id = parse_id(trim(word)); id != 0) ids.push_back(id);
    }
  }
  return ids;
}

std::string ProcessTree::command_line(pid_t process) const {
  return read_small_file(folder(process) / "cmdline").value_or("");
}

bool ProcessTree::started_with(pid_t process, std::string_view variable) const {
  const std::string environment = read_small_file(folder(process) / "environ").value_or("");
  return std::ranges::any_of(split(environment, '\0'),
                             [&](std::string_view entry) { return entry.substr(0, entry.find('=')) == variable; });
}

std::filesystem::path ProcessTree::folder(pid_t process) const {
  return root_ / "proc" / (process == kSelf ? "self" : std::to_string(process));
}

}  // namespace h5jet
