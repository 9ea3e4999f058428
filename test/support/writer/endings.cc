// The last steps of a sequence, in a process that never closes its files.
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <sstream>

#include "test/support/writer/process.h"
#include "test/support/writer/sequence.h"
#include "test/support/writer/snapshot.h"

namespace writer {
namespace {

constexpr int kLastSteps = 8;

}  // namespace

// Call with the files closed. From here on only the child has the model, so it writes the expectations and the story.
void Sequence::end_in_child(Ending ending) {
  const bool abrupt = ending == Ending::underscore_exit || ending == Ending::signal;
  const auto last_name = [&](int index) {
    return abrupt ? std::to_string(seed_) + "-abandoned" + std::to_string(index) + ".h5" : files_[index].name;
  };
  // The child's tally dies with it, so it reports the names of what it did through a file.
  const std::string report = std::to_string(seed_) + ".ending";
  const auto leave_word = [&](const std::string& names) {
    note("\n" + names);
    for (const int index : {0, 1}) expect(last_name(index), index);
    save_story();
    save(report, names.data(), names.size());
  };
  const auto go_on = [&] {
    note("\nin a new child");
    for (int i = 0; i < kLastSteps; ++i) step();
  };

  start_child([&] {
    with_story([&] {
      go_on();
      if (abrupt) {
        const std::string before = flush_and_rewrite_in_place() ? "rewrite_before_end " : "";
        leave_word(before + (ending == Ending::signal ? "end_by_signal" : "end_by_underscore_exit"));
        if (ending == Ending::signal) std::raise(SIGKILL);
        _exit(0);
      }
      write();
      if (ending == Ending::exit) {
        // Stock HDF5 1.14 can crash at exit if a file is still open twice.
        for (Dataset& dataset : datasets_) close_native_handle(dataset.native);
        leave_word("end_by_exit");
        std::exit(0);  // HDF5 closes everything
      }
      hand_over_to_child([&] {
        with_story([&] {
          if (dice_.one_in(2)) go_on();
          close_files();
          leave_word("end_by_handing_over");
        });
      });
    });
  });
  wait_for_children(ending == Ending::signal ? SIGKILL : 0);

  for (const int index : {0, 1}) MUST(std::rename(files_[index].name.c_str(), last_name(index).c_str()));
  const Bytes text = load(report);
  std::istringstream names(std::string(text.begin(), text.end()));
  for (std::string name; names >> name;) ++tally_[name];
}

// What stock HDF5 keeps of a process that just stops: all that was flushed, and then the chunks of closed datasets, as
// long as they stay where the flushed index says. Returns whether there are such chunks.
bool Sequence::flush_and_rewrite_in_place() {
  std::vector<Dataset*> rewritable;
  for (Dataset& dataset : datasets_) {
    if (in_memory_ || !dataset.linked() || !dataset.format.keeps_size() || dataset.model.values.empty()) continue;
    rewritable.push_back(&dataset);
    write_to(handle(dataset), dataset, select_all(dataset.model.extent));  // gives every chunk its place
  }
  for (const int index : {0, 1}) close_foreign_handles(index);
  for (const int index : {0, 1}) MUST(H5Fflush(file(index), H5F_SCOPE_LOCAL));
  for (Dataset* dataset : rewritable) {
    note("\nrewrite #" + std::to_string(dataset->number));
    const Selection selection = select_in_file(dice_, dataset->model);
    write_to(handle(*dataset), *dataset, selection);
    close_all_handles(*dataset);
  }
  return !rewritable.empty();
}

}  // namespace writer
