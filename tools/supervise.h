// Runs a program as a child, so that it behaves as if it had taken this process's place.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace h5jet::tools {

// Passes signals on to the program, and calls `tick` some hundred times, spread over the run. Returns the status from
// waitpid. Those signals stay blocked, so that this process can tidy up.
int supervise(const std::vector<std::string>& command, const std::function<void()>& tick);

// Ends this process by the signal that ended the program, or else returns its exit status.
int end_like(int wait_status);

}  // namespace h5jet::tools
