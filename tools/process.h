// Other processes, and this one's environment.
#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

namespace h5jet::tools {

using Variables = std::vector<std::pair<std::string, std::string>>;

std::string variable(const char* name);  // empty if unset
void set_variables(const Variables& variables);

// The non-empty parts of a list such as PATH.
std::vector<std::string> folders_in(const std::string& list);

// The file that the shell would run for this name, or an empty one.
std::string find_program(const std::string& name);

// Replaces this process, or returns the errno value that says why not.
int execute(const std::vector<std::string>& command);

// What `work` returns in a forked child with stderr closed. Throws what it throws, or that it crashed.
std::string in_child(const std::function<std::string()>& work);

// What a program prints; empty if it cannot run.
std::string output_of(const std::vector<std::string>& command);

}  // namespace h5jet::tools
