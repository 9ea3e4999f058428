// Recognises a worker in a pool of processes: multiprocessing's, joblib's, a data loader's or dask.distributed's.
#pragma once

#include <sys/types.h>

#include <optional>
#include <vector>

#include "base/environment.h"
#include "base/process_tree.h"
#include "base/settings.h"

namespace h5jet {

struct Pool {
  pid_t parent = 0;
  std::vector<pid_t> workers;  // this process included; empty if the kernel does not list children
};

// The pool that this process is a worker of, if any.
std::optional<Pool> find_pool(const ProcessTree& processes);

// The automatic threads of one worker. `divisor` counts the workers of this pool and of any pools around it.
unsigned threads_of_worker(const Environment& environment, const Settings& settings, const Pool& pool,
                           unsigned divisor);

}  // namespace h5jet
