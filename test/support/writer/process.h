// Forked children that report to their parent by the way in which they end.
#pragma once

#include <functional>

namespace writer {

// Calls `work` in a child, which then leaves by _exit: with status 0, or with 1 after printing what `work` threw.
void start_child(const std::function<void()>& work);

// Waits for every child, and for the children that they leave behind. Each must exit with status 0 or, if `signal`
// is given, die of that signal.
void wait_for_children(int signal = 0);

// Leaves by _exit, and calls `work` in a child once this process is gone.
[[noreturn]] void hand_over_to_child(const std::function<void()>& work);

}  // namespace writer
