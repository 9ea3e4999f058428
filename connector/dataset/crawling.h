// What the prefetching of chunk indexes and of groups share.
#pragma once

#include "connector/dataset/context.h"
#include "engine/prefetch/crawl.h"

namespace h5jet::dataset {

// Unless the source is known to be slow, probes it at a random place in the file's second half. The metadata that HDF5
// has read so far, and any place that an earlier process has probed, would be in the page cache even on slow storage.
bool turns_out_slow(engine::ByteSource& source, const host::NativeFile& file);

// From the superblock, which the page cache has since the file was opened.
std::optional<metadata::Format> read_format(engine::ByteSource& source);

}  // namespace h5jet::dataset
