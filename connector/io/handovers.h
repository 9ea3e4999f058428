// Each change from served calls to native ones costs a commit or a fresh decode. A program that alternates all the
// time is faster in HDF5's own cache, so its small calls go there for ever longer spells.
#pragma once

#include <algorithm>
#include <cstdint>

namespace h5jet::io {

class Handovers {
 public:
  void note_served() { ++served_run_; }

  // A native call that made h5jet commit or forget chunks.
  void note_handover() {
    if (served_run_ == 0) return;
    short_runs_ = served_run_ < kLongRun ? short_runs_ + 1 : 0;
    served_run_ = 0;
    if (short_runs_ >= kPatience) spell_ = kFirstSpell << std::min(short_runs_ - kPatience, kMostDoublings);
  }

  // Whether a small call should go native.
  bool take_turn_off() {
    if (spell_ == 0) return false;
    --spell_;
    return true;
  }

 private:
  static constexpr std::uint64_t kLongRun = 32;
  static constexpr unsigned kPatience = 32;
  static constexpr unsigned kMostDoublings = 8;
  static constexpr std::uint64_t kFirstSpell = 64;

  std::uint64_t served_run_ = 0;
  unsigned short_runs_ = 0;
  std::uint64_t spell_ = 0;
};

}  // namespace h5jet::io
