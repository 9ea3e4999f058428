#include "connector/io/chunk_table.h"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <limits>

#include "cache/scratch.h"
#include "connector/describe/file.h"
#include "connector/host/errors.h"

namespace h5jet::io {
namespace {

constexpr layout::ChunkId kTableId = ~layout::ChunkId{0};
constexpr std::uint64_t kRowsPerLookup = 16;  // listed in the time of one single look-up and read
constexpr std::uint64_t kFewestLookups = 4;
constexpr std::uint64_t kRowsPerNode = 64;
constexpr std::size_t kBudgetDivisor = 4;
constexpr std::size_t kLargestTable = 16 * kMiB;

// Earlier versions give addresses relative to the user block.
constexpr host::Version kAbsoluteAddresses{1, 14, 4};
constexpr cache::Cache::Use kTableUse{.used_bytes = 1, .pass_bytes = 1, .w0 = 0, .proven = true};

}  // namespace

ChunkTable::ChunkTable(Engine& engine, catalog::File& file, const layout::Grid& grid, std::uint64_t name)
    : engine_(engine), file_(file), grid_(grid), key_{.array = name, .chunk = kTableId} {}

std::optional<cache::StoredChunk> ChunkTable::find(const host::NativeDataset& dataset, layout::ChunkId chunk,
                                                   std::size_t more) {
  if (impossible_) return std::nullopt;
  last_asked_ = chunk;
  cache::Pin table = current();
  if (!table) {
    const std::uint64_t lookups = ++asked_ + more;
    if (lookups >= kFewestLookups && lists_at_most(dataset, lookups * kRowsPerLookup)) table = build(dataset);
  }
  return table ? std::optional(row_of(*table, chunk)) : std::nullopt;
}

std::optional<cache::StoredChunk> ChunkTable::find_for_prefetch(const host::NativeDataset& dataset,
                                                                layout::ChunkId chunk) {
  if (impossible_) return std::nullopt;
  cache::Pin table = current();
  if (!table && lists_at_most(dataset, asked_ * kRowsPerNode)) table = build(dataset);
  return table ? std::optional(row_of(*table, chunk)) : std::nullopt;
}

cache::Pin ChunkTable::current() {
  if (epoch_ == 0) return nullptr;
  if (cache::Pin table = engine_.cache().find(key_); table && table->epoch == epoch_) return table;
  epoch_ = asked_ = 0;
  return nullptr;
}

cache::StoredChunk ChunkTable::row_of(cache::Entry& table, layout::ChunkId chunk) {
  // Often enough to stay in a cache that the chunks are passing through.
  if (asked_++ % kRowsPerLookup == 0) engine_.cache().use(table, kTableUse);
  const Row& row = reinterpret_cast<const Row*>(table.data.data())[grid_.position_of(chunk)];
  return {.size = row.size, .descriptor = file_.description->descriptor, .offset = row.address, .mask = row.mask};
}

void ChunkTable::drop() noexcept {
  asked_ = 0;
  if (std::exchange(epoch_, 0) != 0) engine_.cache().drop(engine_.cache().find(key_));
}

std::optional<H5D_chunk_index_t> ChunkTable::index_of(const host::NativeDataset& dataset) {
  if (!index_) {
    const host::Aside aside(engine_.library.h5);
    index_ = dataset.index_type();
  }
  return index_;
}

bool ChunkTable::lists_at_most(const host::NativeDataset& dataset, std::uint64_t rows) {
  if (grid_.chunk_count() > rows) return false;
  const std::optional<H5D_chunk_index_t> index = index_of(dataset);
  // An array has a slot for every chunk up to the dataset's limits, and listing visits the empty ones too.
  const bool is_array = index == H5D_CHUNK_IDX_FARRAY || index == H5D_CHUNK_IDX_EARRAY;
  return !is_array || grid_.chunk_count_at_limits() <= rows;
}

bool ChunkTable::is_possible(const host::NativeDataset& dataset) {
  if (engine_.library.version < kAbsoluteAddresses) return false;
  if (file_.description->descriptor < 0 || file_.description->page_buffer) return false;
  // An extensible array lists wrong coordinates unless its unlimited dimension is the first.
  const std::optional<H5D_chunk_index_t> index = index_of(dataset);
  return index && (index != H5D_CHUNK_IDX_EARRAY || grid_.axis(0).limit == H5S_UNLIMITED);
}

cache::Pin ChunkTable::build(const host::NativeDataset& dataset) {
  cache::Cache& cache = engine_.cache();
  const host::Aside aside(engine_.library.h5);
  const std::uint64_t count = grid_.chunk_count();
  asked_ = 0;
  impossible_ = count > std::min(cache.budget() / kBudgetDivisor, kLargestTable) / sizeof(Row) || !is_possible(dataset);
  if (impossible_) return nullptr;
  cache.drop(cache.find(key_));
  cache::Pin entry = cache.insert(key_, count * sizeof(Row), kTableUse);
  if (!entry) return nullptr;

  struct Listing {
    const layout::Grid& grid;
    Row* rows;
    layout::ChunkId preferred;    // as the sample, since the program has asked for it anyway
    const Row* sample = nullptr;  // to be read both ways
    layout::ChunkId sample_chunk = 0;
  } listing{.grid = grid_, .rows = reinterpret_cast<Row*>(entry->data.data()), .preferred = last_asked_};
  std::fill_n(listing.rows, count, Row{});
  const H5D_chunk_iter_op_t note = [](const hsize_t* offset, unsigned mask, haddr_t address, hsize_t size, void* data) {
    auto& list = *static_cast<Listing*>(data);
    const std::optional<layout::ChunkId> chunk = list.grid.chunk_at(offset);
    if (!chunk || size == 0 || size > std::numeric_limits<std::uint32_t>::max()) return H5_ITER_ERROR;
    Row& row = list.rows[list.grid.position_of(*chunk)];
    row = {.address = address, .size = static_cast<std::uint32_t>(size), .mask = mask};
    if (list.sample == nullptr || *chunk == list.preferred) {
      list.sample = &row;
      list.sample_chunk = *chunk;
    }
    return H5_ITER_CONT;
  };
  impossible_ = !dataset.iterate_chunks(note, &listing);
  if (impossible_ || (listing.sample != nullptr && !agrees_with_hdf5(dataset, listing.sample_chunk, *listing.sample))) {
    cache.drop(std::move(entry));
    return nullptr;
  }
  entry->epoch = epoch_ = cache::new_epoch();
  return entry;
}

bool ChunkTable::agrees_with_hdf5(const host::NativeDataset& dataset, layout::ChunkId chunk, const Row& row) {
  if (file_.addresses_checked) return true;
  const cache::Scratch theirs(engine_.cache(), row.size);
  const cache::Scratch ours(engine_.cache(), row.size);
  if (!theirs || !ours) return false;
  const layout::Box box = grid_.box_of(chunk);
  std::uint32_t mask = 0;
  file_.addresses_checked = dataset.chunk_size(box.start.data()) == row.size &&
                            dataset.read_chunk(box.start.data(), theirs.bytes(), mask) && mask == row.mask &&
                            pread(file_.description->descriptor, ours.bytes().data(), row.size,
                                  static_cast<off_t>(row.address)) == row.size &&
                            std::memcmp(ours.bytes().data(), theirs.bytes().data(), row.size) == 0;
  impossible_ = !file_.addresses_checked;
  return file_.addresses_checked;
}

}  // namespace h5jet::io
