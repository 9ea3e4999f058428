// Reads a set of heap collections in few requests, ahead of their use. It keeps nothing from one read to the next.
#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "base/stats.h"
#include "cache/scratch.h"
#include "connector/describe/vlen.h"
#include "engine/runtime.h"
#include "engine/storage/byte_source.h"

namespace h5jet::dataset {

class HeapReader {
 public:
  // What the caller must have reserved for each address.
  static constexpr std::size_t kBytesPerCollection = sizeof(engine::ByteRange);

  // Gets the collection's place among the addresses. Gives a reason to stop, if there is one.
  using Visitor = std::function<std::optional<Reason>(std::size_t, const codec::HeapCollection&)>;

  HeapReader(engine::Runtime& runtime, engine::ByteSource& source, const describe::Heap& heap)
      : runtime_(runtime), source_(source), heap_(heap) {}

  // Finds the bytes to read for the collections at `addresses`, which ascend. False if the heap is damaged.
  bool locate(std::span<const std::uint64_t> addresses);
  [[nodiscard]] std::uint64_t located_bytes() const;

  // Visits the located collections in order, on the calling thread.
  std::optional<Reason> read(const Visitor& visit);

 private:
  // One ByteSource::read, of the collections from `first` up to `last`.
  struct Fetch {
    Fetch(cache::Cache& cache, std::size_t bytes) : buffer(cache, bytes) {}

    cache::Scratch buffer;
    std::size_t first = 0;
    std::size_t last = 0;
    std::vector<engine::ByteRange> ranges;
    bool succeeded = false;
    engine::Task task;  // none if the calling thread is to read
  };

  bool read_sizes(std::span<const std::size_t> places);
  bool add_fetch(std::deque<Fetch>& fetches, std::size_t first);
  bool finish(Fetch& fetch);
  [[nodiscard]] engine::Workers& workers() const;

  engine::Runtime& runtime_;
  engine::ByteSource& source_;
  const describe::Heap& heap_;
  std::vector<engine::ByteRange> ranges_;  // each begins with a collection and holds all of it; none overlap
};

}  // namespace h5jet::dataset
