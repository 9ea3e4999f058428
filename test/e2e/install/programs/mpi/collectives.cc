#include "collectives.h"

#include <mpi.h>

#include <cstdio>
#include <cstdlib>
#include <map>

namespace {

std::map<std::string, int> counts;
std::string lone_work;

void record(const char* function, int ranks) {
  ++counts[function];
  if (ranks > 1 && !lone_work.empty()) give_up(std::string(function) + " was called by one rank in: " + lone_work);
}

int ranks_of(MPI_Comm communicator) {
  int ranks = 0;
  PMPI_Comm_size(communicator, &ranks);
  return ranks;
}

int ranks_of(MPI_File file) {
  MPI_Group group;
  int ranks = 0;
  PMPI_File_get_group(file, &group);
  PMPI_Group_size(group, &ranks);
  PMPI_Group_free(&group);
  return ranks;
}

}  // namespace

void log_with_counts(const std::string& text) {
  static std::FILE* const log = std::fopen(("rank-" + std::to_string(this_rank()) + ".log").c_str(), "w");
  std::fprintf(log, "%s |", text.c_str());
  for (const auto& [function, count] : counts) std::fprintf(log, " %s=%d", function.c_str(), count);
  std::fputc('\n', log);
  std::fflush(log);
  counts.clear();
}

void work_alone(const std::string& what) { lone_work = what; }

void give_up(const std::string& why) {
  std::fprintf(stderr, "rank %d: %s\n", this_rank(), why.c_str());
  std::_Exit(1);  // mpiexec stops the other ranks
}

int this_rank() {
  int rank = 0;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

// The program's own MPI_X takes the place of the library's, which remains as PMPI_X. `group` is the communicator or
// file whose ranks must all make the call.
#define COUNT(name, group, parameters, arguments) \
  int MPI_##name parameters {                     \
    record("MPI_" #name, ranks_of(group));        \
    return PMPI_##name arguments;                 \
  }

using Type = MPI_Datatype;

// clang-format off
COUNT(Barrier, c, (MPI_Comm c), (c))
COUNT(Bcast, c, (void* data, int n, Type t, int root, MPI_Comm c), (data, n, t, root, c))
COUNT(Reduce, c, (const void* in, void* out, int n, Type t, MPI_Op op, int root, MPI_Comm c),
      (in, out, n, t, op, root, c))
COUNT(Allreduce, c, (const void* in, void* out, int n, Type t, MPI_Op op, MPI_Comm c), (in, out, n, t, op, c))
COUNT(Gather, c, (const void* in, int n, Type t, void* out, int m, Type u, int root, MPI_Comm c),
      (in, n, t, out, m, u, root, c))
COUNT(Gatherv, c, (const void* in, int n, Type t, void* out, const int* m, const int* at, Type u, int root, MPI_Comm c),
      (in, n, t, out, m, at, u, root, c))
COUNT(Allgather, c, (const void* in, int n, Type t, void* out, int m, Type u, MPI_Comm c), (in, n, t, out, m, u, c))
COUNT(Allgatherv, c, (const void* in, int n, Type t, void* out, const int* m, const int* at, Type u, MPI_Comm c),
      (in, n, t, out, m, at, u, c))
COUNT(Scatterv, c, (const void* in, const int* n, const int* at, Type t, void* out, int m, Type u, int root, MPI_Comm c),
      (in, n, at, t, out, m, u, root, c))
COUNT(Ibarrier, c, (MPI_Comm c, MPI_Request* request), (c, request))
COUNT(Comm_dup, c, (MPI_Comm c, MPI_Comm* copy), (c, copy))
COUNT(Comm_split, c, (MPI_Comm c, int color, int key, MPI_Comm* part), (c, color, key, part))
COUNT(Comm_split_type, c, (MPI_Comm c, int kind, int key, MPI_Info info, MPI_Comm* part), (c, kind, key, info, part))
COUNT(Comm_free, *c, (MPI_Comm* c), (c))
COUNT(File_open, c, (MPI_Comm c, const char* name, int mode, MPI_Info info, MPI_File* f), (c, name, mode, info, f))
COUNT(File_close, *f, (MPI_File* f), (f))
COUNT(File_sync, f, (MPI_File f), (f))
COUNT(File_set_size, f, (MPI_File f, MPI_Offset size), (f, size))
COUNT(File_set_atomicity, f, (MPI_File f, int flag), (f, flag))
COUNT(File_set_view, f, (MPI_File f, MPI_Offset at, Type t, Type u, const char* form, MPI_Info info),
      (f, at, t, u, form, info))
COUNT(File_read_at_all, f, (MPI_File f, MPI_Offset at, void* data, int n, Type t, MPI_Status* status),
      (f, at, data, n, t, status))
COUNT(File_write_at_all, f, (MPI_File f, MPI_Offset at, const void* data, int n, Type t, MPI_Status* status),
      (f, at, data, n, t, status))
// clang-format on
