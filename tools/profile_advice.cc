#include "tools/profile_advice.h"

#include <algorithm>
#include <bit>
#include <optional>
#include <utility>

#include "base/environment.h"
#include "base/text.h"
#include "tools/format.h"
#include "tools/profile_text.h"

namespace h5jet::profile {
namespace {

constexpr std::uint64_t kMebibyte = 1 << 20;
constexpr std::size_t kMostOfAKind = 3;

// Decoding less than this takes too little time to be worth a change.
constexpr std::uint64_t kLeastDecoded = 16 * kMebibyte;

std::string subject(const Dataset& dataset) {
  return tools::printable(dataset.path.text()) + " in " + tools::printable(dataset.file.text());
}

std::string shell_word(std::string_view text) {
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? std::string("'\\''") : std::string{letter};
  return word + "'";
}

// HDF5 also gets calls for the reason `budget` when their chunks fit, as for a read of very many strings.
bool chunks_exceed_budget(const DatasetRow& row, std::uint64_t budget) {
  constexpr std::uint64_t kLargestServed = INT32_MAX;  // under any budget
  const std::uint64_t bytes = row.dataset.chunk_bytes();
  return row.counts.native_calls[static_cast<std::size_t>(Reason::budget)] > 0 && bytes > budget / 4 &&
         bytes <= kLargestServed;
}

std::optional<Advice> larger_budget(const Summary& summary) {
  std::uint64_t wanted = summary.thrashed_bytes + summary.thrashed_bytes / 4;
  std::string text = "A process decoded the same " + tools::size_text(summary.thrashed_bytes) +
                     " of chunks again and again, because its budget is " + tools::size_text(summary.thrashed_budget);
  for (const DatasetRow& row : summary.datasets) {
    const std::uint64_t needed = 8 * row.dataset.chunk_bytes();  // for a few chunks, and their buffers
    if (!chunks_exceed_budget(row, summary.smallest_budget) || needed <= wanted) continue;
    wanted = needed;
    text = "The chunks of " + subject(row.dataset) + " are too large for the budget, so HDF5 handled them";
  }
  if (wanted == 0 || wanted > current_environment().ram_bytes / 2) return std::nullopt;
  const std::uint64_t mebibytes = std::bit_ceil((wanted + kMebibyte - 1) / kMebibyte);
  return Advice{"budget", text + ". Give each process a larger one.",
                "h5jet run --budget " + std::to_string(mebibytes) + "MiB -- PROGRAM ..."};
}

// The shape of the reads, grown or halved to a size that compresses well and is quick to decode.
Shape chunk_for(const DatasetRow& row) {
  constexpr std::uint64_t kSmallest = 16 << 10;
  constexpr std::uint64_t kLargest = 4 * kMebibyte;
  Shape chunk = row.read_shape.leader();
  const auto bytes = [&] { return chunk.elements() * row.dataset.element_size; };
  for (std::size_t axis = chunk.rank; axis-- > 0;) {
    std::uint64_t& size = chunk.sizes[axis];
    while (bytes() < kSmallest && size < row.extent.sizes[axis]) size = std::min(2 * size, row.extent.sizes[axis]);
  }
  while (bytes() > kLargest && chunk.elements() > 1) {
    std::uint64_t& longest = *std::ranges::max_element(chunk.sizes);
    longest = (longest + 1) / 2;
  }
  return chunk;
}

// Empty if the names cannot be typed, or h5repack would take part of the path for its own syntax.
std::string repack_line(const Dataset& dataset, const Shape& chunk) {
  const std::string file(dataset.file.text());
  const std::string path(dataset.path.text());
  if (!dataset.file.is_whole() || !dataset.path.is_whole() || tools::printable(file + path) != file + path ||
      !path.starts_with('/') || path.find_first_of(":,") != std::string::npos) {
    return "";
  }
  const std::string input = file.starts_with('-') ? "./" + file : file;
  return "h5repack -l " + shell_word(path + ":CHUNK=" + shape_text(chunk)) + ' ' + shell_word(input) + ' ' +
         shell_word(input + ".repacked");
}

std::optional<Advice> better_chunks(const DatasetRow& row) {
  constexpr double kLeastGain = 4;
  const Counts& counts = row.counts;
  const Shape& read = row.read_shape.leader();
  if (counts.bytes_decoded < kLeastDecoded || read.rank == 0 || read.rank != row.extent.rank ||
      2 * row.read_shape.lead() < counts.reads) {
    return std::nullopt;
  }
  const Shape chunk = chunk_for(row);
  const double waste = decoded_per_used(counts).value_or(0);
  const double waste_after =
      std::max(1.0, static_cast<double>(chunk.elements()) / static_cast<double>(read.elements()));
  if (chunk == row.dataset.chunk || waste < kLeastGain * waste_after) return std::nullopt;
  return Advice{"chunk_shape",
                "Reads of " + subject(row.dataset) + " decoded " + decimal(waste, 0) +
                    " bytes for each byte used. Most have the shape " + shape_text(read) + ", and its chunks are " +
                    shape_text(row.dataset.chunk) + ". Chunks of " + shape_text(chunk) + " would fit them.",
                repack_line(row.dataset, chunk)};
}

std::optional<Advice> fewer_calls(const DatasetRow& row) {
  constexpr std::uint64_t kMany = 1000;
  const Counts& counts = row.counts;
  const bool has_slices = row.extent.elements() > 1;
  if (!has_slices || counts.one_element_calls < kMany || 2 * counts.one_element_calls < counts.reads + counts.writes)
    return std::nullopt;
  return Advice{"one_element_calls",
                std::to_string(counts.one_element_calls) + " calls on " + subject(row.dataset) +
                    " moved one element each. Read or write a slice at a time, and index it in memory.",
                ""};
}

std::optional<Advice> keep_open(const Summary& summary, const FileSummary& file) {
  constexpr std::uint64_t kManyOpens = 20;  // in each process
  constexpr std::uint64_t kFewCalls = 10;   // for each open
  if (file.row.opens < kManyOpens * file.processes) return std::nullopt;
  std::uint64_t calls = 0;
  for (const DatasetRow& row : summary.datasets) {
    if (row.dataset.file.hash() == file.row.name.hash()) calls += row.counts.reads + row.counts.writes;
  }
  if (calls == 0 || calls > kFewCalls * file.row.opens) return std::nullopt;
  return Advice{"reopened_file",
                tools::printable(file.row.name.text()) + " was opened " + std::to_string(file.row.opens) +
                    " times for " + std::to_string(calls) + " reads and writes, and the opens alone took " +
                    time_text(file.row.time) + ". Open it once in each process, and keep it open.",
                ""};
}

}  // namespace

std::vector<Advice> advise(const Summary& summary) {
  std::vector<Advice> all;
  const auto add = [&all](const std::optional<Advice>& advice) {
    if (advice && std::cmp_less(std::ranges::count(all, advice->kind, &Advice::kind), kMostOfAKind))
      all.push_back(*advice);
  };
  add(larger_budget(summary));
  for (const DatasetRow& row : summary.datasets) add(better_chunks(row));
  for (const DatasetRow& row : summary.datasets) add(fewer_calls(row));
  for (const FileSummary& file : summary.files) add(keep_open(summary, file));
  return all;
}

}  // namespace h5jet::profile
