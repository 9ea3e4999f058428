// Reads a set of heap collections in few requests, ahead of their use. It keeps nothing from one read to the next.
#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "base/stats.h"
#include "cache/scratch.h"
#include "connector/describe/vlen.h"
#include "engine/read/fetch.h"

namespace h5jet::dataset {

class HeapReader {
 public:
  // What the caller must have reserved for each address.
  static constexpr std::size_t kBytesPerCollection = sizeof(engine::ByteRange);

  // Gets the collection's place among the addresses. Gives a reason to stop, if there is one.
  using Visitor = std::function<std::optional<Reason>(std::size_t, const codec::HeapCollection&)>;

  HeapReader(engine::Runtime& runtime, const std::shared_ptr<engine::ByteSource>& source, const describe::Heap& heap)
      : runtime_(runtime), source_(source), heap_(heap) {}

  // Finds the bytes to read for the collections at `addresses`, which ascend. False if the heap is damaged.
  bool locate(std::span<const std::uint64_t> addresses);
  [[nodiscard]] std::uint64_t located_bytes() const;

  // Visits the located collections in order, on the calling thread.
  std::optional<Reason> read(const Visitor& visit);

 private:
  // Some collections, from the one at `first` on.
  struct Batch {
    Batch() = default;
    Batch(const Batch&) = delete;
    Batch& operator=(const Batch&) = delete;
    ~Batch() {
      if (!fetch) return;
      fetch->cancel();
      fetch->settle();
    }

    std::shared_ptr<engine::Fetch> fetch;
    std::size_t first = 0;
    std::vector<std::size_t> positions;  // of each, in the fetch
  };

  bool read_sizes(std::span<const std::size_t> places);
  bool add_batch(std::deque<Batch>& batches, std::size_t& next);

  engine::Runtime& runtime_;
  const std::shared_ptr<engine::ByteSource>& source_;
  const describe::Heap& heap_;
  std::vector<engine::ByteRange> ranges_;  // each begins with a collection and holds all of it; none overlap
};

}  // namespace h5jet::dataset
