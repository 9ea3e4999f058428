#include "tools/launch.h"

#include <cerrno>
#include <stdexcept>

#include "base/json.h"
#include "base/messages.h"
#include "base/sources.h"
#include "base/text.h"
#include "tools/commands.h"
#include "tools/installation.h"
#include "tools/output.h"
#include "tools/paths.h"
#include "tools/search.h"

namespace h5jet::tools {
namespace {

// The exit statuses that a shell uses.
constexpr int kCannotRun = 126;
constexpr int kNotFound = 127;

// HDF5 would not start at all in these cases, or the program would lose its own connector.
void check_can_launch() {
  if (const std::string other = other_connector(); !other.empty()) {
    throw std::runtime_error("HDF5_VOL_CONNECTOR already names " + other + ", and HDF5 takes only one: unset it");
  }
  if (plugins_are_disabled()) throw std::runtime_error("HDF5_PLUGIN_PRELOAD=:: forbids all plugins: unset it");
}

std::string quoted(const std::string& value, const std::string& shell) {
  std::string text = "'";
  for (const char letter : value) {
    const bool special = letter == '\'' || (letter == '\\' && shell == "fish") || (letter == '!' && shell == "csh");
    text += special ? std::string{'\'', '\\', letter, '\''} : std::string{letter};
  }
  return text + "'";
}

}  // namespace

std::string other_connector() {
  const std::string value = variable("HDF5_VOL_CONNECTOR");
  const std::string_view text = trim(value);
  const std::string_view name = text.substr(0, text.find_first_of(" \t\r\n"));
  return std::string(name == "h5jet" || name == "native" ? "" : name);
}

bool plugins_are_disabled() { return variable("HDF5_PLUGIN_PRELOAD") == "::"; }

Settings plugin_settings(const std::string& options) {
  Environment environment = current_environment();
  environment.plugin_folder = plugin_folder();
  return load_settings(environment, options);
}

Variables launch_variables(const std::string& program, const std::string& options) {
  Paths search{plugin_folder()};
  if (search[0].find(':') != std::string::npos) {
    throw std::runtime_error("HDF5 cannot load plugins from a folder with a colon in its path: " + search[0]);
  }
  // Setting HDF5_PLUGIN_PATH replaces HDF5's default filter folders, so add them back.
  Paths earlier = folders_in(variable("HDF5_PLUGIN_PATH"));
  std::erase_if(earlier, [&](const std::string& folder) { return same_place(folder, search[0]); });
  if (earlier.empty()) earlier = default_filter_folders(program);
  search.insert(search.end(), earlier.begin(), earlier.end());

  Variables variables{{"HDF5_PLUGIN_PATH", join(search, ":")}, {"HDF5_VOL_CONNECTOR", "h5jet"}};
  const std::string before = variable("H5JET_OPTIONS");
  if (!options.empty()) variables.emplace_back("H5JET_OPTIONS", before.empty() ? options : before + ',' + options);
  return variables;
}

void switch_on(const std::string& program, const std::string& options) {
  check_can_launch();
  set_variables(launch_variables(program, options));
}

int become(const std::vector<std::string>& command) {
  const int cause = execute(command);
  warn("cannot run " + command[0] + ": " + error_text(cause));
  return cause == ENOENT ? kNotFound : kCannotRun;
}

// The program takes this process's place, and so keeps its signals, its streams and its exit status.
int run_program(const Arguments& arguments) {
  switch_on(arguments.program[0], arguments.options);
  return become(arguments.program);
}

int print_environment(const Arguments& arguments) {
  check_can_launch();
  const Variables variables = launch_variables(join(arguments.program, ""), arguments.options);
  if (arguments.json) {
    print(Json::object(std::vector<Json::Member>(variables.begin(), variables.end())).text());
    return 0;
  }
  const std::string& shell = arguments.shell;
  for (const auto& [name, value] : variables) {
    std::string line = shell == "sh" ? "export " : shell == "csh" ? "setenv " : "set -gx ";
    print(line.append(name).append(shell == "sh" ? "=" : " ").append(quoted(value, shell)).append(";"));
  }
  return 0;
}

}  // namespace h5jet::tools
