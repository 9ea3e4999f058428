// Watches the collective MPI calls of a program and its libraries, through MPI's profiling interface.
#pragma once

#include <string>

// Appends a line to rank-N.log: the text, then how often each collective function was called since the last line.
void log_with_counts(const std::string& text);

// While `what` is not empty this rank works alone. A call that needs another rank then ends the job with a message,
// where it would otherwise hang, or be matched with some later call.
void work_alone(const std::string& what);

// Ends the whole job.
[[noreturn]] void give_up(const std::string& why);

int this_rank();
