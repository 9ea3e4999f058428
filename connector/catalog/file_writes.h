// What has become of the writes to one open file: whose they are after a fork, and whether any has failed.
#pragma once

#include <optional>
#include <string>
#include <utility>

#include "base/file_watch.h"
#include "base/fork_gate.h"

namespace h5jet::catalog {

class FileWrites {
 public:
  // Call before each write or commit. A forked child thereby takes the file over from its parent.
  void note_write() noexcept { writer_ = fork_generation(); }
  [[nodiscard]] bool any() const { return writer_.has_value(); }

  // Whether the file's dirty chunks are the parent's too, in a forked child.
  [[nodiscard]] bool are_inherited() const { return writer_ && writer_ != fork_generation(); }
  // Whether the parent has also written to the file since the fork. Storing those chunks would then damage it.
  [[nodiscard]] bool belong_to_parent(int descriptor) const {
    return are_inherited() && changed_since(descriptor, last_fork_time());
  }

  // From a failed commit until everything in the file is stored again.
  [[nodiscard]] bool has_failure() const { return failing_; }
  void note_failure() noexcept { failing_ = true; }
  void note_recovery() noexcept { failing_ = close_refused_ = false; }

  // True only once for each failure, since a program must be able to close the file in the end.
  bool may_refuse_close() noexcept { return !std::exchange(close_refused_, true); }

  // Why writes were given up. It waits for the next call on the file that can fail.
  void note_loss(std::string cause) noexcept { loss_ = std::move(cause); }
  std::optional<std::string> take_loss() noexcept { return std::exchange(loss_, std::nullopt); }

 private:
  std::optional<std::uint32_t> writer_;  // the fork generation of the last process to write
  bool failing_ = false;
  bool close_refused_ = false;
  std::optional<std::string> loss_;
};

}  // namespace h5jet::catalog
