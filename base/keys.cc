#include "base/keys.h"

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "base/text.h"
#include "base/values.h"

namespace h5jet {
namespace {

template <auto kMember, auto kParse>
bool assign(Settings& settings, std::string_view text) {
  const auto value = kParse(text);
  if (value) settings.*kMember = *value;
  return value.has_value();
}

std::optional<std::size_t> size_or_auto(std::string_view text) {
  return lower_case(text) == "auto" ? kAutomaticSize : parse_size(text);
}

template <unsigned kMost>
std::optional<unsigned> count_or_auto(std::string_view text) {
  if (lower_case(text) == "auto") return kAutomaticCount;
  const auto count = parse_integer(text, 1, kMost);
  return count ? std::optional(static_cast<unsigned>(*count)) : std::nullopt;
}

std::optional<std::string> destination(std::string_view text) {
  const std::string word = lower_case(text);
  const std::optional<bool> wanted = parse_switch(text);
  if (word.empty() || word == "none" || wanted == false) return "";
  if (word == "stderr" || wanted == true) return "stderr";
  if (word == "stdout" || word == "-") return std::nullopt;  // it carries the program's own output
  return std::string(text);
}

std::optional<std::vector<std::string>> class_list(std::string_view text) {
  std::vector<std::string> names;
  for (const std::string_view part : split(text, ' ')) {
    const std::string_view name = trim(part);
    if (name.empty()) continue;
    if (name != "small" && name != "punched" && name != "plain" && !name.ends_with(".so")) return std::nullopt;
    names.emplace_back(name);
  }
  return names.empty() ? std::nullopt : std::optional(names);
}

constexpr std::string_view kSwitch = "on or off";

// A new key needs a member of Settings, a row here, and entries in plugins.cfg and docs/settings.md.
constexpr std::array kKeys{
    Key{"budget", "a size such as 512M or 0.5 GiB, or auto", assign<&Settings::budget, size_or_auto>},
    Key{"threads", "a whole number from 1 to 1024, or auto", assign<&Settings::threads, count_or_auto<kMostThreads>>},
    Key{"io_depth", "a whole number from 1 to 1024, or auto", assign<&Settings::io_depth, count_or_auto<kMostThreads>>},
    Key{"processes", "a whole number from 1 to 65536, or auto", assign<&Settings::processes, count_or_auto<65536>>},
    Key{"w0", "a number from 0 to 1, such as 0.75", assign<&Settings::w0, parse_fraction>},
    Key{"read_ahead", kSwitch, assign<&Settings::read_ahead, parse_switch>},
    Key{"write_behind", kSwitch, assign<&Settings::write_behind, parse_switch>},
    Key{"reclaim", kSwitch, assign<&Settings::reclaim, parse_switch>},
    Key{"section_classes", "small, punched, plain or libraries ending in .so, separated by spaces",
        assign<&Settings::section_classes, class_list>},
    Key{"strict", kSwitch, assign<&Settings::strict, parse_switch>},
    Key{"stats", "stderr, a file name, or off", assign<&Settings::stats, destination>},
};

}  // namespace

std::span<const Key> keys() noexcept { return kKeys; }

}  // namespace h5jet
