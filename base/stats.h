// Counters for the whole process, reported at exit when the `stats` setting asks for it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace h5jet {

// Each name is a key of the report, and so a public interface.
#define H5JET_COUNTERS(X)      \
  X(hits)                      \
  X(misses)                    \
  X(inits)                     \
  X(flushes)                   \
  X(evictions)                 \
  X(revalidations)             \
  X(read_ahead_started)        \
  X(read_ahead_used)           \
  X(direct_file_reads)         \
  X(requests)                  \
  X(bytes_fetched)             \
  X(bytes_fetched_unused)      \
  X(hint_bytes)                \
  X(storage_wait_microseconds) \
  X(task_microseconds)         \
  X(commit_failures)           \
  X(peak_bytes)                \
  X(reads_served)              \
  X(reads_native)              \
  X(writes_served)             \
  X(writes_native)

// Why a read or write went to the native connector: the keys of `native_reasons`.
#define H5JET_REASONS(X)                                                                    \
  X(not_chunked, "HDF5 is as fast on this contiguous, compact or unallocated data")         \
  X(unfiltered, "HDF5 is as fast on these chunks, which have no filter")                    \
  X(virtual_dataset, "the virtual dataset's mappings or sources are not served")            \
  X(variable_length, "h5jet cannot read these variable-length values or references")        \
  X(few_values, "HDF5 reads these few variable-length values at least as fast")             \
  X(bad_heap, "the heap of variable-length values is damaged or could not be read")         \
  X(conversion, "h5jet cannot do this type conversion exactly as HDF5 does")                \
  X(filter_missing, "the host's HDF5 lacks one of the filters")                             \
  X(filter, "a filter is not the one that h5jet knows, or h5jet cannot encode it")          \
  X(edge_chunks, "the dataset leaves its partial edge chunks unfiltered")                   \
  X(allocation, "the dataset allocates all of its chunks at the first write")               \
  X(fill, "a chunk is unallocated and HDF5's answer depends on its own state")              \
  X(transfer_property, "the transfer list has a transform, a callback or its buffers")      \
  X(selection, "the selection is empty, invalid, overlapping or made on another extent")    \
  X(grid, "the dataset has too many chunks to number in 64 bits")                           \
  X(swmr, "under SWMR, only HDF5 keeps readers as fresh for this dataset")                  \
  X(mpi, "the transfer or the MPI file's metadata reads are collective, or it is writable") \
  X(native_connector, "the program opened the file through HDF5's native connector")        \
  X(disabled, "the program has disabled h5jet for a while")                                 \
  X(untested_hdf5, "this HDF5 is newer than h5jet was tested with, or lacks a function")    \
  X(refreshed, "the dataset was refreshed while it had several handles")                    \
  X(forked, "the dataset had unstored writes when the parent process forked")               \
  X(disk_space, "the disk, a quota or the limit on file size leaves little room")           \
  X(read_only, "the file is not open for writing")                                          \
  X(alternating, "the call is small, and native calls on the dataset come too often")       \
  X(budget, "a chunk's buffers do not fit in the budget or in memory")                      \
  X(bad_chunk, "a chunk could not be read or decoded")

enum class Counter : std::uint8_t {
#define H5JET_ENUMERATOR(name, ...) name,
  H5JET_COUNTERS(H5JET_ENUMERATOR)
};
enum class Reason : std::uint8_t { H5JET_REASONS(H5JET_ENUMERATOR) };
#undef H5JET_ENUMERATOR

// All of these are lock-free and safe from any thread.
void count(Counter counter, std::uint64_t amount = 1) noexcept;
void count(Reason reason) noexcept;
void take_back(Counter counter, std::uint64_t amount) noexcept;  // that was counted before
void raise_to(Counter counter, std::uint64_t value) noexcept;
std::uint64_t value_of(Counter counter) noexcept;

std::string_view name_of(Reason reason) noexcept;
std::string_view explain(Reason reason) noexcept;

// The report as one JSON object.
std::string stats_json();

// Writes the report where the settings say, if anywhere.
void report_stats() noexcept;

}  // namespace h5jet
