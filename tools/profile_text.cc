#include "tools/profile_text.h"

#include <algorithm>

#include "base/json.h"
#include "base/text.h"
#include "tools/format.h"

namespace h5jet::profile {
namespace {

double seconds(std::uint64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e9; }

std::optional<double> ratio(std::uint64_t part, std::uint64_t whole) {
  return whole == 0 ? std::nullopt : std::optional(static_cast<double>(part) / static_cast<double>(whole));
}

std::optional<double> hit_rate(const Counts& counts) { return ratio(counts.hits, counts.hits + counts.misses); }

// The sum of the datasets from the `first` on, and of those that have no row.
Counts counts_from(const Summary& summary, std::size_t first) {
  Counts sum = summary.other_datasets;
  for (std::size_t i = first; i < summary.datasets.size(); ++i) sum += summary.datasets[i].counts;
  return sum;
}

tools::Row table_row(std::string_view file, std::string_view path, const Counts& counts) {
  std::vector<std::string> native;
  for (std::size_t i = 0; i < kReasons.size(); ++i) {
    const std::uint64_t calls = counts.native_calls[i];
    if (calls > 0) native.push_back(std::to_string(calls) + ' ' + std::string(name_of(kReasons[i])));
  }
  const std::optional<double> hits = hit_rate(counts);
  const std::optional<double> decoded = decoded_per_used(counts);
  return {tools::printable(file),
          tools::printable(path),
          std::to_string(counts.reads),
          std::to_string(counts.writes),
          tools::size_text(counts.bytes_read + counts.bytes_written),
          time_text(counts.time),
          hits ? percent_text(*hits) : "-",
          decoded ? decimal(*decoded, 1) : "-",
          join(native, ", ")};
}

Json json_of(const Shape& shape) {
  return shape.rank == 0 ? Json() : Json(std::vector(shape.sizes.begin(), shape.sizes.begin() + shape.rank));
}

Json json_of(std::vector<Json::Member> members, const Counts& counts) {
  const auto or_null = [](std::optional<double> value) { return value ? Json(*value) : Json(); };
  std::vector<Json::Member> native;
  for (std::size_t i = 0; i < kReasons.size(); ++i) {
    if (counts.native_calls[i] > 0) native.emplace_back(name_of(kReasons[i]), counts.native_calls[i]);
  }
  members.insert(members.end(), {{"reads", counts.reads},
                                 {"writes", counts.writes},
                                 {"one_element_calls", counts.one_element_calls},
                                 {"bytes_read", counts.bytes_read},
                                 {"bytes_written", counts.bytes_written},
                                 {"seconds", seconds(counts.time)},
                                 {"storage_wait_seconds", seconds(counts.storage_wait)},
                                 {"hits", counts.hits},
                                 {"misses", counts.misses},
                                 {"revalidations", counts.revalidations},
                                 {"hit_rate", or_null(hit_rate(counts))},
                                 {"bytes_decoded", counts.bytes_decoded},
                                 {"decoded_per_byte_used", or_null(decoded_per_used(counts))},
                                 {"native_reasons", Json::object(native)}});
  return Json::object(members);
}

}  // namespace

std::string time_text(std::uint64_t nanoseconds) {
  const double time = seconds(nanoseconds);
  return time >= 1 ? decimal(time, 2) + " s" : decimal(1000 * time, 1) + " ms";
}

std::string shape_text(const Shape& shape) {
  std::vector<std::string> sizes(shape.rank);
  for (std::size_t axis = 0; axis < shape.rank; ++axis) sizes[axis] = std::to_string(shape.sizes[axis]);
  return join(sizes, "x");
}

std::string percent_text(double fraction) { return decimal(100 * fraction, 1) + '%'; }

std::optional<double> decoded_per_used(const Counts& counts) { return ratio(counts.bytes_decoded, counts.bytes_used); }

std::vector<TimeShare> time_shares(const Summary& summary) {
  const std::uint64_t io = summary.timeline.total(kDatasetIo);
  const std::uint64_t other = summary.timeline.total(kOtherCalls);
  const std::uint64_t wait = summary.timeline.total(kStorageWait);
  // Threads in several HDF5 libraries can spend more time in them than their process lives.
  const std::uint64_t whole = std::max(summary.process_time, io + other + wait);
  const auto share = [whole](const char* key, const char* label, std::uint64_t time) {
    return TimeShare{key, label, time, ratio(time, whole).value_or(0)};
  };
  return {share("dataset_io", "Dataset I/O", io), share("other_hdf5", "Other HDF5 calls", other),
          share("storage_wait", "Waiting for storage", wait),
          share("outside_hdf5", "Outside HDF5", whole - io - other - wait)};
}

std::string headline(const Summary& summary) {
  const std::string run = "The run took " + time_text(summary.wall_time) + ". ";
  if (summary.processes == 0) return run + "No process called HDF5 through h5jet; `h5jet doctor PROGRAM` may say why.";
  if (summary.processes == 1) return run + "One process used HDF5.";
  return run + std::to_string(summary.processes) + " processes used HDF5, and their times are added up.";
}

std::vector<tools::Row> dataset_table(const Summary& summary, std::size_t most) {
  std::vector<tools::Row> rows{
      {"File", "Dataset", "Reads", "Writes", "Bytes", "Time", "Hit rate", "Decoded/used", "Native calls"}};
  for (std::size_t i = 0; i < std::min(most, summary.datasets.size()); ++i) {
    const DatasetRow& row = summary.datasets[i];
    rows.push_back(table_row(row.dataset.file.text(), row.dataset.path.text(), row.counts));
  }
  const Counts others = counts_from(summary, most);
  if (others.reads + others.writes > 0) rows.push_back(table_row("", "(all others)", others));
  return rows;
}

std::vector<std::string> reason_lines(const Summary& summary) {
  const Counts all = counts_from(summary, 0);
  std::vector<std::string> lines;
  for (std::size_t i = 0; i < kReasons.size(); ++i) {
    if (all.native_calls[i] > 0)
      lines.push_back(std::string(name_of(kReasons[i])).append(": ").append(explain(kReasons[i])));
  }
  return lines;
}

std::string terminal_report(const Summary& summary, const std::vector<Advice>& advice) {
  constexpr std::size_t kMostRows = 15;
  std::string text = "\nh5jet profile: " + headline(summary) + '\n';
  if (summary.processes == 0) return text;
  std::vector<tools::Row> shares;
  for (const TimeShare& share : time_shares(summary)) {
    shares.push_back({share.label, percent_text(share.fraction), time_text(share.time)});
  }
  text += '\n' + tools::table_text(shares, "lrr", "  ") + '\n';
  if (const auto table = dataset_table(summary, kMostRows); table.size() > 1)
    text += '\n' + tools::table_text(table, kTableAlignment, "  ") + '\n';
  if (const auto lines = reason_lines(summary); !lines.empty()) text += "\n  " + join(lines, "\n  ") + '\n';
  for (const Advice& piece : advice) {
    text += "\nAdvice: " + piece.text + '\n';
    if (!piece.command.empty()) text += "  " + piece.command + '\n';
  }
  return text;
}

std::string json_report(const Summary& summary, const std::vector<Advice>& advice) {
  std::vector<Json::Member> shares;
  for (const TimeShare& share : time_shares(summary)) {
    shares.emplace_back(share.key, Json::object({{"seconds", seconds(share.time)}, {"share", share.fraction}}));
  }
  std::vector<Json> datasets;
  datasets.reserve(summary.datasets.size());
  for (const DatasetRow& row : summary.datasets) {
    datasets.push_back(json_of({{"file", row.dataset.file.text()},
                                {"path", row.dataset.path.text()},
                                {"shape", json_of(row.extent)},
                                {"chunks", json_of(row.dataset.chunk)}},
                               row.counts));
  }
  std::vector<Json> files;
  files.reserve(summary.files.size());
  for (const FileSummary& file : summary.files) {
    files.push_back(Json::object(
        {{"file", file.row.name.text()}, {"opens", file.row.opens}, {"open_seconds", seconds(file.row.time)}}));
  }
  std::vector<Json> pieces;
  pieces.reserve(advice.size());
  for (const Advice& piece : advice) {
    pieces.push_back(
        Json::object({{"kind", piece.kind}, {"text", piece.text}, {"command", Json::unless_empty(piece.command)}}));
  }
  const Json report = Json::object({{"seconds", seconds(summary.wall_time)},
                                    {"processes", summary.processes},
                                    {"time", Json::object(shares)},
                                    {"datasets", datasets},
                                    {"other_datasets", json_of({}, summary.other_datasets)},
                                    {"files", files},
                                    {"advice", pieces}});
  return report.text() + '\n';
}

}  // namespace h5jet::profile
