#include "connector/dataset/chunked/address_table.h"

#include <algorithm>
#include <cstring>
#include <limits>

#include "cache/scratch.h"
#include "connector/dataset/chunked/index_prefetcher.h"
#include "connector/host/errors.h"

namespace h5jet::dataset {
namespace {

constexpr std::uint64_t kRowsPerLookup = 16;  // listed in the time of one single look-up and read
constexpr std::uint64_t kFewestLookups = 4;
constexpr std::uint64_t kRowsPerNode = 64;
constexpr std::size_t kBudgetDivisor = 4;
constexpr std::size_t kLargestTable = 16 * kMiB;
constexpr cache::Cache::Use kTableUse{.used_bytes = 1, .pass_bytes = 1, .w0 = 0, .proven = true};

}  // namespace

AddressTable::AddressTable(const NativeChunks& chunks, std::uint64_t stable_id)
    : chunks_(chunks), grid_(chunks.description().grid), key_{.array = ~stable_id} {}

std::optional<engine::ChunkLocation> AddressTable::find(layout::ChunkId chunk, std::size_t more) {
  if (impossible_ || chunks_.file().refuses_merged_reads) return std::nullopt;
  last_lookup_ = chunk;
  cache::Pin table = current();
  // A serial source gains only where neighbours can be read together.
  if (!table && (more > 0 || chunks_.source()->kind() != engine::ByteSource::Kind::kSerial)) {
    const std::uint64_t lookups = ++lookups_ + more;
    if (lookups >= kFewestLookups && lists_at_most(lookups * kRowsPerLookup)) table = build();
  }
  return table ? std::optional(row_of(*table, chunk)) : std::nullopt;
}

std::optional<engine::ChunkLocation> AddressTable::find_for_prefetch(layout::ChunkId chunk) {
  if (impossible_) return std::nullopt;
  cache::Pin table = current();
  if (!table && lists_at_most(std::max<std::uint64_t>(lookups_, 1) * kRowsPerNode)) table = build();
  return table ? std::optional(row_of(*table, chunk)) : std::nullopt;
}

bool AddressTable::prepare(std::size_t lookups) {
  if (impossible_ || chunks_.file().refuses_merged_reads) return false;
  if (current()) return true;
  lookups_ += lookups;
  return lists_at_most(std::max(lookups_, kFewestLookups) * kRowsPerLookup) && build();
}

void AddressTable::drop() noexcept {
  lookups_ = 0;
  if (std::exchange(epoch_, 0) != 0) cache().drop(cache().find(key_));
}

cache::Pin AddressTable::current() {
  if (epoch_ == 0) return nullptr;
  if (cache::Pin table = cache().find(key_); table && table->is_current(epoch_)) return table;
  epoch_ = lookups_ = 0;
  return nullptr;
}

engine::ChunkLocation AddressTable::row_of(cache::Entry& table, layout::ChunkId chunk) {
  // Often enough to stay in a cache that the chunks are passing through.
  if (lookups_++ % kRowsPerLookup == 0) cache().use(table, kTableUse);
  assert((grid_.position_of(chunk) + 1) * sizeof(Row) <= table.data().size());
  const Row& row = reinterpret_cast<const Row*>(table.data().data())[grid_.position_of(chunk)];
  return {.size = row.size, .offset = row.address, .mask = row.mask};
}

std::optional<H5D_chunk_index_t> AddressTable::index_type() {
  if (!index_type_) {
    const host::ErrorStackGuard error_guard(chunks_.context().h5());
    index_type_ = chunks_.dataset().index_type();
  }
  return index_type_;
}

bool AddressTable::lists_at_most(std::uint64_t rows) {
  if (grid_.chunk_count() > rows) return false;
  // For array indexes, use the chunk count at maxdims, because H5Dchunk_iter also visits empty slots.
  const bool is_array = index_type() == H5D_CHUNK_IDX_FARRAY || index_type() == H5D_CHUNK_IDX_EARRAY;
  return !is_array || grid_.chunk_count_at_maxdims() <= rows;
}

bool AddressTable::is_possible() {
  const describe::File& file = *chunks_.file().description;
  const bool is_readable = (file.descriptor >= 0 && !file.page_buffer) || DriverSource::suits(chunks_.context(), file);
  if (!chunks_.context().library().capabilities.absolute_chunk_addresses || !is_readable) return false;
  // H5Dchunk_iter gives wrong coordinates for an extensible array unless its unlimited dimension is the first.
  return index_type() && (index_type() != H5D_CHUNK_IDX_EARRAY || grid_.axis(0).maxdim == H5S_UNLIMITED);
}

cache::Pin AddressTable::build() {
  const host::ErrorStackGuard error_guard(chunks_.context().h5());
  const std::uint64_t count = grid_.chunk_count();
  lookups_ = 0;
  impossible_ = count > std::min(cache().budget() / kBudgetDivisor, kLargestTable) / sizeof(Row) || !is_possible();
  if (impossible_) return nullptr;
  cache().drop(cache().find(key_));
  cache::Pin table = cache().insert(key_, count * sizeof(Row), kTableUse);
  if (!table) return nullptr;
  prefetch_whole_index(chunks_);

  struct Listing {
    const layout::Grid& grid;
    Row* rows;
    layout::ChunkId preferred;    // as the sample, since the program has asked for it anyway
    const Row* sample = nullptr;  // to be read both ways
    layout::ChunkId sample_chunk = 0;
  } listing{.grid = grid_, .rows = reinterpret_cast<Row*>(table->data().data()), .preferred = last_lookup_};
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
  impossible_ = !chunks_.dataset().iterate_chunks(note, &listing);
  if (impossible_ || (listing.sample != nullptr && !agrees_with_hdf5(listing.sample_chunk, *listing.sample))) {
    cache().drop(std::move(table));
    return nullptr;
  }
  table->mark_current(epoch_ = cache::new_epoch());
  return table;
}

// Once for each file with a user block, since what an address is relative to has changed between versions of HDF5.
bool AddressTable::agrees_with_hdf5(layout::ChunkId chunk, const Row& row) {
  catalog::File& file = chunks_.file();
  if (file.addresses_checked) return true;
  const host::Library& library = chunks_.context().library();
  file.addresses_checked =
      chunks_.dataset().file().user_block() == 0U && library.capabilities.self_check == host::SelfCheck::kNotNeeded;
  if (file.addresses_checked) return true;
  const cache::Scratch theirs(cache(), row.size);
  const cache::Scratch ours(cache(), row.size);
  if (!theirs || !ours) return false;
  std::uint32_t mask = 0;
  file.addresses_checked = chunks_.stored_size(chunk) == row.size && chunks_.read_stored(chunk, theirs.bytes(), mask) &&
                           mask == row.mask && chunks_.source()->read(row.address, ours.bytes()) &&
                           std::memcmp(ours.bytes().data(), theirs.bytes().data(), row.size) == 0;
  impossible_ = !file.addresses_checked;
  return file.addresses_checked;
}

}  // namespace h5jet::dataset
