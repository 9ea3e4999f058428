// Recognises a worker in a pool of processes: multiprocessing's, joblib's, a data loader's or dask.distributed's.
#pragma once

#include <string>

namespace h5jet {

// How many of the parent's children are workers, this process included; 0 if this one is none.
// `root` goes before /proc.
unsigned workers_in_pool(const std::string& root);

}  // namespace h5jet
