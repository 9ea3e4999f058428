// The limit for a whole read or write: the bare codec and one copy on all cores, with no HDF5 call and no cache.
//
//   limit read FILE DATASET STEPS         reads and decodes each chunk into its own stretch of fresh memory
//   limit write FILE DATASET STEPS OUT    encodes each chunk and writes it
//
// Both take the chunks of the first STEPS along the first axis.
#include <fcntl.h>
#include <hdf5.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstring>
#include <functional>
#include <iostream>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "base/settings.h"
#include "connector/describe/dataset.h"
#include "connector/host/library.h"

namespace h5jet {
namespace {

struct Chunk {
  hsize_t first_step;
  unsigned mask;
  haddr_t address;
  hsize_t size;
};

struct Source {
  codec::Pipeline pipeline;
  std::vector<Chunk> chunks;
  int descriptor;
};

void require(bool condition, const char* failure) {
  if (!condition) throw std::runtime_error(failure);
}

Source open_source(const std::string& path, const std::string& name) {
  const hid_t dataset = H5Dopen2(H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT), name.c_str(), H5P_DEFAULT);
  const std::optional<host::Api> h5 = host::Api::bind(host::library_at(nullptr));
  if (dataset < 0 || !h5) throw std::runtime_error("cannot open the dataset");
  const auto described = describe::describe_dataset(*h5, H5Dget_create_plist(dataset), H5Dget_space(dataset),
                                                    H5Dget_type(dataset), H5Tget_size(H5Dget_type(dataset)));
  const auto& description = std::get<describe::Dataset>(described);
  Source source{{description.filters, description.chunk_bytes()}, {}, open(path.c_str(), O_RDONLY)};
  const H5D_chunk_iter_op_t note = [](const hsize_t* offset, unsigned mask, haddr_t address, hsize_t size, void* all) {
    static_cast<std::vector<Chunk>*>(all)->push_back({offset[0], mask, address, size});
    return 0;
  };
  require(H5Dchunk_iter(dataset, H5P_DEFAULT, note, &source.chunks) >= 0, "cannot list the chunks");
  return source;
}

// As NumPy allocates a large array.
Bytes fresh_memory(std::size_t size) {
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require(memory != MAP_FAILED, "out of memory");
  madvise(memory, size, MADV_HUGEPAGE);
  return {static_cast<std::byte*>(memory), size};
}

using Work = std::function<bool(std::size_t index, Bytes stored, Bytes scratch)>;

double time_on_all_cores(const Source& source, const Work& work) {
  const codec::Pipeline& pipeline = source.pipeline;
  const auto start = std::chrono::steady_clock::now();
  std::atomic<std::size_t> next{0};
  std::atomic<bool> failed{false};
  {
    std::vector<std::jthread> threads(settings().threads);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        const Bytes stored = fresh_memory(2 * pipeline.max_encoded_bytes());
        const Bytes scratch = fresh_memory(pipeline.decode_scratch_bytes() + pipeline.encode_scratch_bytes() + 1);
        for (std::size_t index = next++; index < source.chunks.size(); index = next++) {
          if (!work(index, stored, scratch)) failed = true;
        }
      });
    }
  }
  require(!failed, "a chunk failed");
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double read_all(const Source& source, Bytes data) {
  const std::size_t bytes = source.pipeline.chunk_bytes();
  return time_on_all_cores(source, [&](std::size_t index, Bytes stored, Bytes scratch) {
    const Chunk& chunk = source.chunks[index];
    return chunk.size <= stored.size() &&
           pread(source.descriptor, stored.data(), chunk.size, static_cast<off_t>(chunk.address)) > 0 &&
           source.pipeline.decode(stored.first(chunk.size), chunk.mask, data.subspan(index * bytes, bytes), scratch);
  });
}

double write_all(const Source& source, ConstBytes data, const std::string& path) {
  const std::size_t bytes = source.pipeline.chunk_bytes();
  unlink(path.c_str());
  const int output = open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600);
  return time_on_all_cores(source, [&](std::size_t index, Bytes stored, Bytes scratch) {
    const std::optional<std::size_t> size = source.pipeline.encode(data.subspan(index * bytes, bytes), stored, scratch);
    return size && write(output, stored.data(), *size) > 0;
  });
}

double run(const std::vector<std::string>& arguments) {
  const bool writing = arguments.size() == 5 && arguments[0] == "write";
  require(writing || (arguments.size() == 4 && arguments[0] == "read"),
          "usage: limit read FILE DATASET STEPS | limit write FILE DATASET STEPS OUT");
  Source source = open_source(arguments[1], arguments[2]);
  std::erase_if(source.chunks, [&](const Chunk& c) { return c.first_step >= std::stoull(arguments[3]); });

  // As the yardstick does, since a virtual machine's first touch of a page costs more than the work.
  const Bytes touched = fresh_memory(1024 * kMiB);
  std::memset(touched.data(), 1, touched.size());
  munmap(touched.data(), touched.size());

  const Bytes data = fresh_memory(source.chunks.size() * source.pipeline.chunk_bytes());
  const double read_seconds = read_all(source, data);
  return writing ? write_all(source, data, arguments[4]) : read_seconds;
}

}  // namespace
}  // namespace h5jet

int main(int argc, char** argv) {
  try {
    const double seconds = h5jet::run({argv + 1, argv + argc});
    std::cout << "{\"seconds\": " << seconds << "}\n";
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "limit: " << error.what() << '\n';
    return 1;
  }
}
