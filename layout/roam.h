// Notices that small reads land at random all over a stretch of a dataset, and names the chunks that they have not
// reached yet. Each guess is earned by a read of a new chunk, so the guessing ends when the program's range does.
#pragma once

#include <cstdint>
#include <optional>

namespace h5jet::layout {

// Chunks are given by their positions in row-major order.
class Roam {
 public:
  static constexpr std::uint64_t kFewestNewChunks = 16;  // before the first guess

  // `is_new` says that the chunk was not in memory, or only as a guess. Gives the number of guesses that are due.
  // There are none for a stretch of more than `most_chunks`.
  unsigned observe(std::uint64_t position, bool is_new, std::uint64_t most_chunks);

  // Goes through the stretch once.
  std::optional<std::uint64_t> next_guess();
  [[nodiscard]] bool has_guessed() const { return guessed_until_ > 0; }

 private:
  std::uint64_t lowest_ = UINT64_MAX;
  std::uint64_t highest_ = 0;
  std::uint64_t latest_ = 0;
  std::uint64_t new_chunks_ = 0;
  std::uint64_t returns_ = 0;  // to an earlier chunk from a distant one
  std::uint64_t guessed_until_ = 0;
};

}  // namespace h5jet::layout
