// Whether a file is sure to have room to grow: on its file system, in the user's quota and under RLIMIT_FSIZE.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>

namespace h5jet {

class DiskRoom {
 public:
  enum class Verdict : std::uint8_t {
    kAssured,
    kUnknown,  // the file system does not tell, or may enforce a quota that it does not show
    kShort,
  };

  // Whether `wanted` bytes fit with a margin to spare. `added` of them are new since the last call; the file system is
  // asked again only now and then, since that can be a request to a server. `file_end` gives the file's size with all
  // that is allocated in it.
  Verdict check(int descriptor, std::uint64_t wanted, std::uint64_t added,
                const std::function<std::uint64_t()>& file_end) noexcept;

 private:
  std::optional<std::uint64_t> free_bytes_;
  std::uint64_t added_ = 0;  // since the file system was asked
  std::chrono::steady_clock::time_point expires_;
};

}  // namespace h5jet
