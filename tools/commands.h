// The subcommands. Each returns an exit status, or throws std::exception with the cause.
#pragma once

#include <string>
#include <vector>

namespace h5jet::tools {

struct Arguments {
  std::string options;               // in the form of H5JET_OPTIONS
  std::vector<std::string> program;  // and its arguments
  std::string shell = "sh";
  std::vector<std::string> files;    // for `try`, the last may be a dataset
  std::string hdf5;                  // the library to use, if the user chose one
  std::vector<std::string> targets;  // libraries, programs or environments to examine
  std::string json_file;             // where a profile goes, if anywhere
  std::string html_file;
  bool cold = false;
  bool json = false;
};

int run_program(const Arguments& arguments);
int profile_program(const Arguments& arguments);
int print_environment(const Arguments& arguments);
int try_file(const Arguments& arguments);
int inspect_file(const Arguments& arguments);
int report_space(const Arguments& arguments);
int diagnose(const Arguments& arguments);

}  // namespace h5jet::tools
