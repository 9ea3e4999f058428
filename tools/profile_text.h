// A profile as text for a terminal and as JSON, and the figures and words that its page shares with them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/output.h"
#include "tools/profile_advice.h"

namespace h5jet::profile {

std::string time_text(std::uint64_t nanoseconds);  // such as "1.5 ms"
std::string shape_text(const Shape& shape);        // such as "8x64x64"
std::string percent_text(double fraction);
std::optional<double> decoded_per_used(const Counts& counts);

struct TimeShare {
  const char* key;
  const char* label;
  std::uint64_t time;
  double fraction;
};

// One for each phase, in their order, and then the time outside HDF5.
std::vector<TimeShare> time_shares(const Summary& summary);

std::string headline(const Summary& summary);

// The headings, a row for each of the `most` slowest datasets, and one for all others. Names are printable.
std::vector<tools::Row> dataset_table(const Summary& summary, std::size_t most);
inline constexpr std::string_view kTableAlignment = "llrrrrrrl";

// A line that explains each reason for which a call went to the native connector.
std::vector<std::string> reason_lines(const Summary& summary);

std::string terminal_report(const Summary& summary, const std::vector<Advice>& advice);
std::string json_report(const Summary& summary, const std::vector<Advice>& advice);

}  // namespace h5jet::profile
