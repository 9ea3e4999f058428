// Notices from a file's size and times that something has changed it.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

namespace h5jet {

// A file's times advance in ticks, so a second change within the tick of the first leaves them as they were. They prove
// that nothing has changed only if they were old enough when they were last looked at.
class FileWatch {
 public:
  enum class Change : std::uint8_t { kNone, kPossible, kSeen };

  // How old the times must have been.
  enum class Age : std::uint8_t {
    kAny,
    kTick,     // two ticks of the kernel's clock; as kSettled where the file system counts whole seconds
    kSettled,  // two seconds, which also allows for a server's clock being a little behind
  };

  // What has happened since the last look. The first look, and one that fails, see a change.
  Change look(int descriptor, Age needed) noexcept;

 private:
  struct Stamp {
    std::int64_t size = 0;
    std::chrono::nanoseconds modified{};
    std::chrono::nanoseconds changed{};
    friend bool operator==(const Stamp&, const Stamp&) = default;
  };

  std::optional<Stamp> stamp_;
  std::chrono::nanoseconds age_{};  // of `stamp_` when what it vouches for began to be read
};

// Whether the file's times are later than `time` since the epoch. False if that cannot be found out.
bool changed_since(int descriptor, std::chrono::nanoseconds time) noexcept;

// Whether a path still leads to an open file.
bool is_same_file(int descriptor, const char* path) noexcept;

// A store through a shared memory map advances a file's times only if its page was clean. This starts to write a
// range's dirty pages back, so that the times show every later change.
bool watch_mapped_pages(int descriptor, std::uint64_t offset, std::uint64_t size) noexcept;
// False on a file system where that has no effect.
bool can_watch_mapped_pages(int descriptor) noexcept;

}  // namespace h5jet
