// The program behind test_write_model.py.
//
//   writer run FIRST COUNT FITTING_BYTES   runs the sequences with those seeds, and prints a tally as JSON
//   writer check                           checks the files that they left, and prints the number of datasets
#include <cstdio>
#include <cstdlib>

#include "test/support/writer/sequence.h"
#include "test/support/writer/snapshot.h"

namespace writer {
namespace {

void run(std::uint64_t first, std::uint64_t count, std::size_t fitting_bytes) {
  Tally tally;
  for (std::uint64_t seed = first; seed < first + count; ++seed) Sequence(seed, fitting_bytes, tally).run();
  unsigned major = 0;
  unsigned minor = 0;
  unsigned release = 0;
  MUST(H5get_libversion(&major, &minor, &release));
  std::printf("{\"hdf5_major\": %u", major);
  for (const auto& [name, times] : tally) std::printf(", \"%s\": %zu", name.c_str(), times);
  std::puts("}");
}

}  // namespace
}  // namespace writer

int main(int count, char** words) {
  try {
    const std::vector<std::string> arguments(words + 1, words + count);
    if (arguments.size() == 4 && arguments[0] == "run") {
      writer::run(std::stoull(arguments[1]), std::stoull(arguments[2]), std::stoull(arguments[3]));
    } else {
      writer::require(arguments == std::vector<std::string>{"check"}, "usage: writer run FIRST COUNT BYTES | check");
      std::printf("%zu\n", writer::check_snapshots());
    }
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    std::_Exit(1);
  }
}
