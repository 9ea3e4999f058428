#include <CLI/CLI.hpp>
#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <stdexcept>

#include "base/keys.h"
#include "base/messages.h"
#include "base/syntax.h"
#include "base/text.h"
#include "tools/commands.h"
#include "tools/format.h"

namespace h5jet::tools {
namespace {

constexpr int kUsageError = 2;

// One option for each setting, such as --read-ahead for read_ahead.
void add_settings(CLI::App& command, std::string& options) {
  for (const Key& key : keys()) {
    std::string flag = "--" + std::string(key.name);
    std::ranges::replace(flag, '_', '-');
    const auto add = [&options, &key, flag](const std::string& value) {
      Settings unused;
      if (value.find(',') != std::string::npos) throw CLI::ValidationError(flag, "a value cannot hold a comma");
      if (!key.assign(unused, trim(value))) {
        throw CLI::ValidationError(flag, "expected " + std::string(key.accepts) + ", not \"" + value + '"');
      }
      options.append(options.empty() ? "" : ",").append(key.name).append("=").append(value);
    };
    command.add_option_function<std::string>(flag, add, std::string(key.accepts))
        ->group("Settings")
        ->type_name("VALUE");
  }
}

int parse_and_run(int count, char** words) {
  CLI::App app("Parallel chunk I/O for unchanged HDF5 programs", "h5jet");
  app.set_version_flag("--version", "h5jet " H5JET_VERSION);
  app.require_subcommand(1);

  Arguments arguments;
  int (*chosen)(const Arguments&) = nullptr;
  const auto add = [&](const char* name, const char* description, int (*function)(const Arguments&)) {
    CLI::App* command = app.add_subcommand(name, description)->callback([&chosen, function] { chosen = function; });
    const bool runs_program = function == run_program || function == profile_program;
    if (!runs_program) command->add_flag("--json", arguments.json, "Print one JSON object");
    return command;
  };
  const auto on_file = [&](CLI::App* command) {
    command->add_option("FILE", arguments.files, "An HDF5 or netCDF-4 file, which is only read")->required();
    command->add_option("--hdf5", arguments.hdf5, "The HDF5 library, or its environment; else the first one found")
        ->envname("H5JET_HDF5");
    return command;
  };

  CLI::App* run = add("run", "Run a program with h5jet", run_program)->prefix_command();
  run->usage("h5jet run [OPTIONS] -- PROGRAM [ARGUMENT ...]");
  add_settings(*run, arguments.options);

  CLI::App* profiler = add("profile", "Run a program with h5jet, and say where its time went", profile_program);
  profiler->prefix_command()->usage("h5jet profile [OPTIONS] -- PROGRAM [ARGUMENT ...]");
  profiler->add_option("--json", arguments.json_file, "Also write the figures as JSON")->type_name("FILE");
  profiler->add_option("--html", arguments.html_file, "Also write a page with charts")->type_name("FILE");
  add_settings(*profiler, arguments.options);

  CLI::App* env = add("env", "Print the variables that switch h5jet on: eval \"$(h5jet env)\"", print_environment);
  env->add_option("--shell", arguments.shell, "The syntax")->check(CLI::IsMember({"sh", "csh", "fish"}));
  env->add_option("--for", arguments.program, "Keep the filter plugins of this program")->expected(1);
  add_settings(*env, arguments.options);

  CLI::App* trial = on_file(add("try", "Time reads of a file with and without h5jet", try_file));
  trial->usage("h5jet try [OPTIONS] FILE... [DATASET]");
  trial->footer("DATASET is by default the largest one that h5jet serves.");
  trial->add_flag("--cold", arguments.cold, "Drop the file from the system's cache before each run");
  add_settings(*trial, arguments.options);

  on_file(add("inspect", "List a file's datasets, and whether h5jet serves each", inspect_file));
  on_file(add("space", "Show a file's live, reusable and lost bytes", report_space))
      ->get_option("FILE")
      ->expected(1)
      ->allow_extra_args(false);
  add("doctor", "Find HDF5 libraries, and say which can load h5jet", diagnose)
      ->add_option("PATH", arguments.targets, "Libraries, programs or environments; by default the current one");

  // What follows -- is the program's, whatever it looks like.
  char** end = words + count;
  const std::string_view name = count > 1 ? words[1] : "";
  if (name == "run" || name == "profile") end = std::find(words, end, std::string_view("--"));
  try {
    app.parse(static_cast<int>(end - words), words);
    if (run->parsed() || profiler->parsed()) {
      arguments.program = (run->parsed() ? run : profiler)->remaining();
      if (!arguments.program.empty() && arguments.program[0].starts_with('-')) {
        throw CLI::ValidationError(arguments.program[0], "no such option");
      }
      if (arguments.program.empty() && end != words + count) ++end;
      arguments.program.insert(arguments.program.end(), end, words + count);
      if (arguments.program.empty()) throw CLI::RequiredError("PROGRAM");
    }
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kUsageError;
  }
  const int status = chosen(arguments);
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    throw std::runtime_error("cannot write the output: " + error_text(errno));
  }
  return status;
}

}  // namespace
}  // namespace h5jet::tools

int main(int count, char** words) {
  try {
    return h5jet::tools::parse_and_run(count, words);
  } catch (const std::exception& error) {
    h5jet::warn(h5jet::tools::printable(error.what()));  // it may quote a name from a file
    return 1;
  }
}
