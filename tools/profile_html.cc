#include "tools/profile_html.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "tools/format.h"
#include "tools/profile_text.h"

namespace h5jet::profile {
namespace {

constexpr std::size_t kMostPageRows = 200;
constexpr std::size_t kMostMaps = 12;

// For each of `time_shares`. People with colour blindness can tell them apart.
constexpr std::array kColours{"#0072b2", "#e69f00", "#cc79a7", "#d5d9de"};

constexpr std::string_view kHead = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>h5jet profile</title><style>
body { font: 14px/1.45 system-ui, sans-serif; color: #1c2430; background: #fff; max-width: 960px; margin: 20px auto;
  padding: 0 16px; overflow-wrap: anywhere }
h1 { font-size: 22px; margin: 0 } h2 { font-size: 16px; margin: 20px 0 6px } p { margin: 6px 0 }
pre { background: #f2f4f6; padding: 6px 10px; margin: 6px 0; white-space: pre-wrap }
table { border-collapse: collapse; width: 100% } th, td { padding: 3px 8px; border-bottom: 1px solid #d5d9de }
.l { text-align: left } .r { text-align: right; white-space: nowrap } .note, figcaption { color: #566070; font-size: 12px }
.legend, .maps { display: flex; flex-wrap: wrap; gap: 8px 24px } .legend svg { width: 12px; height: 12px }
.axis { display: flex; justify-content: space-between }
svg { shape-rendering: crispEdges } .bar { width: 100%; height: 24px } .timeline { width: 100%; height: 110px; display: block }
figure { margin: 0; width: 222px } figure svg { width: 222px; height: 130px; display: block }
</style></head><body>
)";

// Every name passes through this, and only ever into an element's content.
std::string html_text(std::string_view text) {
  std::string safe;
  for (const char letter : tools::printable(text)) {
    safe += letter == '&' ? "&amp;" : letter == '<' ? "&lt;" : letter == '>' ? "&gt;" : std::string{letter};
  }
  return safe;
}

std::string element(const std::string& tag, const std::string& content, const std::string& style = "") {
  return '<' + tag + (style.empty() ? "" : " class=\"" + style + '"') + '>' + content + "</" + tag + ">\n";
}

std::string rectangle(double x, double y, double width, double height, const std::string& colour, double opacity = 1) {
  return "<rect x=\"" + decimal(x, 4) + "\" y=\"" + decimal(y, 4) + "\" width=\"" + decimal(width, 4) + "\" height=\"" +
         decimal(height, 4) + "\" fill=\"" + colour + "\" opacity=\"" + decimal(opacity, 2) + "\"/>";
}

// Its coordinates run from 0 to 1 both ways.
std::string drawing(const std::string& style, const std::string& shapes) {
  return "<svg class=\"" + style + R"(" viewBox="0 0 1 1" preserveAspectRatio="none">)" +
         rectangle(0, 0, 1, 1, "#f2f4f6") + shapes + "</svg>\n";
}

std::string shares_section(const Summary& summary) {
  std::string bar;
  std::string legend;
  double x = 0;
  std::size_t index = 0;
  for (const TimeShare& share : time_shares(summary)) {
    const char* colour = kColours[index++];
    bar += rectangle(x, 0, share.fraction, 1, colour);
    x += share.fraction;
    legend += element("span", drawing("key", rectangle(0, 0, 1, 1, colour)) +
                                  element("b", percent_text(share.fraction)) + share.label);
  }
  return drawing("bar", bar) + element("div", legend, "legend");
}

std::string timeline_section(const Summary& summary) {
  const Timeline& timeline = summary.timeline;
  const auto interval = static_cast<double>(timeline.interval());
  const auto busy = [&](std::size_t i, Phase phase) { return static_cast<double>(timeline.at(i, phase)) / interval; };
  double top = 1;
  for (std::size_t i = 0; i < Timeline::kIntervals; ++i) {
    top = std::max(top, std::ceil(busy(i, kDatasetIo) + busy(i, kOtherCalls) + busy(i, kStorageWait) - 0.01));
  }
  const double width = interval / static_cast<double>(summary.wall_time);
  std::string bars;
  for (std::size_t i = 0; i < Timeline::kIntervals; ++i) {
    double y = 1;
    for (const Phase phase : {kDatasetIo, kOtherCalls, kStorageWait}) {
      const double height = busy(i, phase) / top;
      y -= height;
      if (height > 0) bars += rectangle(static_cast<double>(i) * width, y, width, height, kColours[phase]);
    }
  }
  const std::string axis = element("span", "0") + element("span", time_text(summary.wall_time / 2)) +
                           element("span", time_text(summary.wall_time));
  return element("h2", "Timeline") + element("p", "Processes inside HDF5, from 0 to " + decimal(top, 0) + '.', "note") +
         drawing("timeline", bars) + element("div", axis, "axis note");
}

std::string advice_section(const std::vector<Advice>& advice) {
  std::string section = advice.empty() ? "" : element("h2", "Advice");
  for (const Advice& piece : advice) {
    section += element("p", html_text(piece.text));
    if (!piece.command.empty()) section += element("pre", html_text(piece.command));
  }
  return section;
}

std::string table_section(const Summary& summary) {
  std::string rows;
  for (const tools::Row& row : dataset_table(summary, kMostPageRows)) {
    std::string cells;
    for (std::size_t i = 0; i < row.size(); ++i) {
      cells += element(rows.empty() ? "th" : "td", html_text(row[i]), {kTableAlignment[i]});
    }
    rows += element("tr", cells);
  }
  std::string section = element("h2", "Datasets") + element("table", rows);
  for (const std::string& line : reason_lines(summary)) section += element("p", html_text(line), "note");
  return section;
}

// Empty if no chunk was read.
std::string map_figure(const DatasetRow& row) {
  std::uint32_t most = 0;
  for (std::size_t i = 0; i < ChunkMap::kSide; ++i) {
    for (std::size_t j = 0; j < ChunkMap::kSide; ++j) most = std::max(most, row.map.at(i, j));
  }
  if (most == 0) return "";
  const auto side = [&row](std::size_t axis) {
    return static_cast<double>(row.map.chunks_per_cell(axis)) / static_cast<double>(chunks_along(row, axis));
  };
  std::string cells;
  for (std::size_t i = 0; i < ChunkMap::kSide; ++i) {
    for (std::size_t j = 0; j < ChunkMap::kSide; ++j) {
      if (row.map.at(i, j) == 0) continue;
      cells += rectangle(static_cast<double>(j) * side(1), static_cast<double>(i) * side(0), side(1), side(0),
                         kColours[kDatasetIo], 0.2 + 0.8 * row.map.at(i, j) / most);
    }
  }
  const std::string caption = element("b", html_text(row.dataset.path.text())) + "in " +
                              html_text(row.dataset.file.text()) + "<br>" + shape_text(row.extent) + ", chunks " +
                              shape_text(row.dataset.chunk) + "<br>Most reads of a cell: " + std::to_string(most);
  return element("figure", drawing("map", cells) + element("figcaption", caption));
}

std::string maps_section(const Summary& summary) {
  std::vector<std::string> figures;
  for (const DatasetRow& row : summary.datasets) {
    if (figures.size() == kMostMaps) break;
    if (std::string figure = map_figure(row); !figure.empty()) figures.push_back(std::move(figure));
  }
  if (figures.empty()) return "";
  return element("h2", "Chunks that were read") +
         element("p", "The first axis runs down, and the second across. Darker cells were read more often.", "note") +
         element("div", join(figures, ""), "maps");
}

}  // namespace

std::string html_report(const std::vector<std::string>& command, const Summary& summary,
                        const std::vector<Advice>& advice) {
  std::string page = std::string(kHead) + element("h1", "h5jet profile") +
                     element("pre", html_text(join(command, " "))) + element("p", html_text(headline(summary)));
  if (summary.processes > 0) {
    page += shares_section(summary) + timeline_section(summary) + advice_section(advice) + table_section(summary) +
            maps_section(summary);
  }
  return page + "</body></html>\n";
}

}  // namespace h5jet::profile
