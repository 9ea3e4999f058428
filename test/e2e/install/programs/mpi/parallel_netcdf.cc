// Ordinary parallel netCDF-4, in which one rank does independent I/O. netCDF turns collective metadata reads on.
//
//   parallel_netcdf read RANK    RANK reads a deflated variable and broadcasts it
//   parallel_netcdf write RANK   every rank writes to one plain variable, and after nc_sync RANK writes to another
#include <mpi.h>
#include <netcdf.h>
#include <netcdf_par.h>

#include <array>
#include <numeric>

#include "collectives.h"

namespace {

constexpr const char* kPath = "shared.nc";
constexpr std::array kNames{"first", "second"};
constexpr std::size_t kChunk = 10;
using Values = std::array<int, 10 * kChunk>;

void check(int status) {
  if (status != NC_NOERR) give_up(nc_strerror(status));
}

Values counting() {
  Values values{};
  std::iota(values.begin(), values.end(), 0);
  return values;
}

void create_serially(bool for_reading) {
  int file = 0;
  int dimension = 0;
  check(nc_create(kPath, NC_NETCDF4, &file));
  check(nc_def_dim(file, "n", Values().size(), &dimension));
  for (const char* name : kNames) {
    int variable = 0;
    check(nc_def_var(file, name, NC_INT, 1, &dimension, &variable));
    check(nc_def_var_chunking(file, variable, NC_CHUNKED, &kChunk));
    if (!for_reading) continue;
    check(nc_def_var_deflate(file, variable, 1, 1, 1));
    check(nc_put_var_int(file, variable, counting().data()));
  }
  check(nc_close(file));
}

// netCDF reads a variable's metadata when it is first asked for, which all ranks must do together.
int find_variable(int file, const char* name) {
  int variable = 0;
  int storage = 0;
  std::size_t chunk = 0;
  check(nc_inq_varid(file, name, &variable));
  check(nc_inq_var_chunking(file, variable, &storage, &chunk));
  return variable;
}

void read(int file, int variable, int lone_rank) {
  Values values{};
  if (this_rank() == lone_rank) {
    work_alone("nc_get_var_int");
    check(nc_get_var_int(file, variable, values.data()));
    work_alone("");
  }
  MPI_Bcast(values.data(), values.size(), MPI_INT, lone_rank, MPI_COMM_WORLD);
  if (values != counting()) give_up("wrong values");
}

void write_own_chunk(int file, int variable) {
  const std::size_t start = kChunk * this_rank();
  work_alone("nc_put_vara_int");
  check(nc_put_vara_int(file, variable, &start, &kChunk, &counting()[start]));
  work_alone("");
}

}  // namespace

int main(int count, char** words) {
  MPI_Init(&count, &words);
  if (count != 3) give_up("usage: parallel_netcdf read|write RANK");
  const bool reading = std::string(words[1]) == "read";
  const int lone_rank = std::stoi(words[2]);
  if (this_rank() == 0) create_serially(reading);
  MPI_Barrier(MPI_COMM_WORLD);

  int file = 0;
  check(nc_open_par(kPath, reading ? NC_NOWRITE : NC_WRITE, MPI_COMM_WORLD, MPI_INFO_NULL, &file));
  const int first = find_variable(file, kNames[0]);
  const int second = find_variable(file, kNames[1]);
  log_with_counts("open");
  if (reading) {
    read(file, first, lone_rank);
  } else {
    write_own_chunk(file, first);
    check(nc_sync(file));
    if (this_rank() == lone_rank) write_own_chunk(file, second);
  }
  log_with_counts(words[1]);
  check(nc_close(file));
  log_with_counts("close");
  MPI_Finalize();
}
