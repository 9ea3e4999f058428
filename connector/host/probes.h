// Facts about one HDF5 library that its interface does not promise, learnt by trying them on a small file in memory.
//
// The trial runs at most once. On an untested version it is the self-check. On a tested one it runs only when the
// library does something unexpected, so a program normally pays nothing for it, and a commit at exit or without memory
// does not depend on it. Every member is for a callback, prints nothing, and leaves the error stack as it was.
#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace h5jet::host {

struct Library;

class Probes {
 public:
  // Whether the native connector answered everything that a served read asks as h5jet expects.
  bool passes_self_check(const Library& library) noexcept;

  // The H5F_t of an H5D_t, or null if datasets do not begin with a pointer to it (H5D_t::oloc.file).
  void* file_of(const Library& library, void* dataset) noexcept {
    void* first_member = *static_cast<void**>(dataset);
    return file_pointer_checked_ || check_file_pointer(library, first_member) ? first_member : nullptr;
  }

  // The first dataset is usually in the file that was opened last, which settles `file_of` without the trial.
  void note_opened_file(const void* file) noexcept { last_opened_file_ = file; }

  // Whether the error on the stack is that of H5Dget_chunk_storage_size for a chunk that is not allocated.
  bool error_is_missing_chunk(const Library& library) noexcept;
  // Whether it is that of H5Fclose under H5F_CLOSE_SEMI, with objects still open.
  bool error_is_semi_close(const Library& library) noexcept;

  // No file may be created once H5close has begun.
  void set_library_closing(bool closing) noexcept { library_closing_ = closing; }

 private:
  class Trial;

  bool check_file_pointer(const Library& library, const void* first_member) noexcept;
  void run_trial_once(const Library& library) noexcept;

  bool file_pointer_checked_ = false;
  bool library_closing_ = false;
  bool trial_started_ = false;
  bool trial_passed_ = false;
  const void* last_opened_file_ = nullptr;  // only compared, since it may have closed

  // Innermost error descriptions; empty until learnt.
  std::array<std::string, 2> missing_chunk_;  // the second is for a chunk whose fill value is in HDF5's chunk cache
  std::string semi_close_;
};

}  // namespace h5jet::host
