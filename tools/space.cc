#include <algorithm>
#include <array>

#include "base/json.h"
#include "base/text.h"
#include "freespace/inspect.h"
#include "tools/commands.h"
#include "tools/crash_report.h"
#include "tools/file_check.h"
#include "tools/format.h"
#include "tools/output.h"
#include "tools/usage.h"

namespace h5jet::tools {
namespace {

constexpr std::size_t kColumns = 64;
constexpr std::size_t kRows = 8;

// The file in equal cells, each showing what most of its bytes are.
class Map {
 public:
  enum Kind : std::uint8_t { kData, kReusable, kOther };
  static constexpr std::string_view kMarks = "#o.";

  explicit Map(std::uint64_t file_bytes)
      : file_bytes_(file_bytes),
        cell_bytes_((file_bytes + (kColumns * kRows) - 1) / (kColumns * kRows)),
        cells_((file_bytes + cell_bytes_ - 1) / cell_bytes_) {}

  [[nodiscard]] std::uint64_t cell_bytes() const { return cell_bytes_; }

  void add(freespace::Range range, Kind kind) {
    if (!freespace::Range{0, file_bytes_}.contains(range)) return;
    for (std::uint64_t at = range.offset; at < range.end();) {
      const std::uint64_t end = std::min(range.end(), ((at / cell_bytes_) + 1) * cell_bytes_);
      cells_[at / cell_bytes_][kind] += end - at;
      at = end;
    }
  }

  [[nodiscard]] std::string text() const {
    std::string marks;
    for (auto cell : cells_) {
      const std::uint64_t size = std::min(cell_bytes_, file_bytes_ - (marks.size() * cell_bytes_));
      cell[kOther] = size - std::min(size, cell[kData] + cell[kReusable]);
      marks += kMarks[std::ranges::max_element(cell) - cell.begin()];
    }
    return marks;
  }

 private:
  std::uint64_t file_bytes_;
  std::uint64_t cell_bytes_;
  std::vector<std::array<std::uint64_t, kMarks.size()>> cells_;
};

struct Account {
  freespace::SpaceReport report;
  Usage usage;
  std::uint64_t reusable = 0;

  [[nodiscard]] std::uint64_t metadata() const { return usage.metadata_bytes + report.ledger.size; }
  [[nodiscard]] std::uint64_t live() const { return usage.data_bytes + usage.heap_bytes + metadata(); }
  [[nodiscard]] std::uint64_t lost() const {
    return report.file_bytes - std::min(report.file_bytes, live() + reusable);
  }
};

void print_account_json(const std::string& file, const Account& account, const Map& map) {
  std::vector<Json> classes;
  classes.reserve(account.report.classes.size());
  for (const freespace::ClassReport& group : account.report.classes) {
    classes.push_back(
        Json::object({{"name", group.name}, {"bytes", group.bytes}, {"sections", group.sections.size()}}));
  }
  print(Json::object({{"file", file},
                      {"file_bytes", account.report.file_bytes},
                      {"disk_bytes", account.report.disk_bytes},
                      {"live_bytes", account.live()},
                      {"data_bytes", account.usage.data_bytes},
                      {"heap_bytes", account.usage.heap_bytes},
                      {"metadata_bytes", account.metadata()},
                      {"reusable_bytes", account.reusable},
                      {"lost_bytes", account.lost()},
                      {"has_variable_length", account.usage.has_variable_length},
                      {"unread_objects", account.usage.unread_objects},
                      {"ledger", name_of(account.report.state)},
                      {"classes", classes},
                      {"cell_bytes", map.cell_bytes()},
                      {"map", map.text()}})
            .text());
}

void print_account(const Account& account, const Map& map) {
  const freespace::SpaceReport& report = account.report;
  std::vector<Row> rows;
  const auto add = [&](const std::string& name, std::uint64_t bytes, const std::string& note = "") {
    const double share = static_cast<double>(bytes) / static_cast<double>(report.file_bytes);
    rows.push_back({name, size_text(bytes), decimal(100 * share, 1) + '%', note});
  };
  add("file", report.file_bytes, size_text(report.disk_bytes) + " on disk");
  add("live", account.live());
  add("  data", account.usage.data_bytes);
  add("  heap", account.usage.heap_bytes);
  add("  metadata", account.metadata());
  add("reusable", account.reusable, "ledger " + std::string(name_of(report.state)));
  for (const freespace::ClassReport& group : report.classes) {
    add("  " + printable(group.name), group.bytes, std::to_string(group.sections.size()) + " sections");
  }
  const std::uint64_t unread = account.usage.unread_objects;
  add("lost", account.lost(),
      unread == 0 ? "an estimate" : "at most: cannot read the values of " + std::to_string(unread) + " of the objects");
  print_table(rows, "lrrl");

  print("");
  const std::string marks = map.text();
  for (std::size_t start = 0; start < marks.size(); start += kColumns) print(marks.substr(start, kColumns));
  print("# data   o reusable   . metadata or lost   one mark is " + size_text(map.cell_bytes()));
  if (unread == 0 && account.lost() > std::max<std::uint64_t>(report.file_bytes / 10, kMiB)) {
    print("\nh5repack recovers the lost bytes once, and reclaim=on keeps later holes reusable.");
  }
}

}  // namespace

int report_space(const Arguments& arguments) {
  check_file(arguments.files.front());
  const Library h5 = Library::stock(choose_library(arguments.hdf5));
  report_crashes_as("h5jet: " + printable(arguments.files.front()) + " is probably damaged: reading it caused a crash");
  const host::Id file = h5.open(arguments.files.front());  // its lock keeps writers out
  Account account{.report = freespace::inspect(arguments.files.front())};
  Map map(account.report.file_bytes);
  account.usage = measure_usage(h5, arguments.files.front(), file.get(),
                                [&](freespace::Range range) { map.add(range, Map::kData); });

  if (!account.usage.persistent.empty()) {
    freespace::ClassReport& own = account.report.classes.emplace_back(freespace::ClassReport{.name = "hdf5"});
    for (const freespace::Range range : account.usage.persistent) {
      own.sections.push_back({range});
      own.bytes += range.size;
    }
  }
  for (const freespace::ClassReport& group : account.report.classes) {
    account.reusable += group.bytes;
    for (const freespace::SectionReport& section : group.sections) map.add(section.range, Map::kReusable);
  }
  if (arguments.json) {
    print_account_json(arguments.files.front(), account, map);
  } else {
    print_account(account, map);
  }
  return 0;
}

}  // namespace h5jet::tools
