#include "connector/io/dataset_storage.h"

#include "cache/scratch.h"
#include "connector/host/errors.h"

namespace h5jet::io {
namespace {

constexpr std::uint32_t kNoFilters = ~std::uint32_t{0};

}  // namespace

DatasetStorage::DatasetStorage(Engine& engine, catalog::Dataset& dataset, const describe::Dataset& description,
                               std::uint64_t name)
    : engine_(engine),
      dataset_(dataset),
      description_(description),
      table_(engine, *dataset.file, description.grid, name) {}

host::NativeDataset DatasetStorage::native() const { return engine_.native(dataset_.handles.front()); }

bool DatasetStorage::is_unfiltered(cache::ChunkId chunk) const {
  const layout::Grid& grid = description_.grid;
  return description_.unfiltered_edges && grid.elements_inside_extent(chunk) < grid.chunk_elements();
}

std::optional<cache::StoredChunk> DatasetStorage::locate(cache::ChunkId chunk, std::size_t more) {
  just_located_.reset();
  if (health_ != Health::kSound) return std::nullopt;
  if (const auto stored = table_.find(native(), chunk, more)) return with_true_mask(chunk, stored);
  const std::optional<std::size_t> size = native().chunk_size(description_.grid.box_of(chunk).start.data());
  if (!size) return std::nullopt;
  just_located_ = {chunk, *size};
  return cache::StoredChunk{.size = *size};
}

std::optional<cache::StoredChunk> DatasetStorage::locate_for_prefetch(cache::ChunkId chunk) {
  return health_ == Health::kSound ? with_true_mask(chunk, table_.find_for_prefetch(native(), chunk)) : std::nullopt;
}

std::optional<cache::StoredChunk> DatasetStorage::with_true_mask(cache::ChunkId chunk,
                                                                 std::optional<cache::StoredChunk> stored) const {
  if (stored && is_unfiltered(chunk)) stored->mask = kNoFilters;
  return stored;
}

bool DatasetStorage::fetch(cache::ChunkId chunk, Bytes stored, std::uint32_t& mask) {
  const layout::Box box = description_.grid.box_of(chunk);
  // HDF5 1.14 takes no size with the buffer, and a commit may have come between `locate` and here.
  const bool size_is_known = std::exchange(just_located_, std::nullopt) == std::pair(chunk, stored.size());
  if (health_ != Health::kSound) return false;
  if (!size_is_known && native().chunk_size(box.start.data()) != stored.size()) return false;
  if (!native().read_chunk(box.start.data(), stored, mask)) return false;
  ++chunks_fetched_;
  if (is_unfiltered(chunk)) mask = kNoFilters;
  return true;
}

bool DatasetStorage::decode(cache::ChunkId chunk, Bytes data) {
  const host::Aside aside(engine_.library.h5);
  return transfer(description_.grid.box_of(chunk), data.data(), nullptr);
}

// Moves the part of a chunk that is inside the extent through HDF5's own filters. Its errors stay on the stack.
bool DatasetStorage::transfer(const layout::Box& box, void* read_into, const void* write_from) const {
  const host::Api& h5 = engine_.library.h5;
  layout::Coordinates shape;
  const layout::Coordinates origin{};
  for (int d = 0; d < box.rank; ++d) shape[d] = description_.grid.axis(d).chunk;
  const host::NativeDataset dataset = native();
  hid_t errors = H5I_INVALID_HID;
  bool done = false;
  {
    const host::Id asked_type(h5, description_.type < 0 ? dataset.type() : H5I_INVALID_HID);
    const hid_t type = asked_type ? asked_type.get() : description_.type;
    const host::Id memory(h5, h5.H5Screate_simple(box.rank, shape.data(), nullptr));
    const host::Id file(h5, dataset.space());
    const auto select = [&](const host::Id& space, const layout::Coordinates& start) {
      return h5.H5Sselect_hyperslab(space.get(), H5S_SELECT_SET, start.data(), nullptr, box.count.data(), nullptr) >= 0;
    };
    done = select(memory, origin) && select(file, box.start) &&
           (read_into != nullptr ? dataset.read(type, memory.get(), file.get(), read_into)
                                 : dataset.write(type, memory.get(), file.get(), write_from));
    if (!done) errors = h5.H5Eget_current_stack();
  }
  if (errors >= 0) h5.H5Eset_current_stack(errors);
  return done;
}

bool DatasetStorage::commit(cache::ChunkId chunk, ConstBytes data, ConstBytes encoded, bool unmasked) noexcept {
  if (health_ == Health::kBeyondRepair) return false;
  const host::Aside aside(engine_.library.h5);
  table_.drop();
  just_located_.reset();
  dataset_.file->writer_generation = cache::fork_generation();
  const layout::Box box = description_.grid.box_of(chunk);
  const bool after_failure = health_ == Health::kUnindexed;
  // The chunk may still wait in HDF5's own cache, which a look-up would empty whether or not it can store it.
  const bool ready = !after_failure || native().store_cached_chunks();
  if (ready && store(box, data, encoded, unmasked) && (!after_failure || enter_in_index(box))) {
    health_ = Health::kSound;
    if (last_commits_[0] != chunk) last_commits_ = {chunk, last_commits_[0]};
    return true;
  }
  keep_cause();
  dataset_.file->failing = true;
  return false;
}

bool DatasetStorage::leave_in_hdf5_cache(cache::ChunkId chunk, ConstBytes data) noexcept {
  const host::Aside aside(engine_.library.h5);
  return health_ == Health::kSound && transfer(description_.grid.box_of(chunk), nullptr, data.data());
}

bool DatasetStorage::has_room(std::size_t waiting_bytes) noexcept {
  const DiskRoom::Verdict verdict = room_in(native(), *dataset_.file, waiting_bytes, description_.chunk_bytes());
  room_is_known_ = verdict != DiskRoom::Verdict::kUnknown;
  return verdict != DiskRoom::Verdict::kShort;
}

std::size_t DatasetStorage::replaced_size(cache::ChunkId chunk) noexcept {
  if (health_ != Health::kSound) return 0;
  const host::Aside aside(engine_.library.h5);
  return native().chunk_size(description_.grid.box_of(chunk).start.data()).value_or(0);
}

void DatasetStorage::displace_last_lookup(cache::ChunkId chunk) noexcept {
  const std::optional<cache::ChunkId> other = last_commits_[last_commits_[0] == chunk ? 1 : 0];
  if (!other || health_ != Health::kSound) return;
  const host::Aside aside(engine_.library.h5);
  look_up(description_.grid.box_of(*other));
}

bool DatasetStorage::skips_no_filter(cache::ChunkId chunk) {
  const host::Aside aside(engine_.library.h5);
  const std::optional<Record> record = look_up(description_.grid.box_of(chunk));
  return record && record->mask == 0U;
}

bool DatasetStorage::store(const layout::Box& box, ConstBytes data, ConstBytes encoded, bool unmasked) {
  const std::optional<Record> old = unmasked && !encoded.empty() ? Record{.mask = 0} : look_up(box);
  if (!old) return false;
  health_ = Health::kUnindexed;
  // A direct write keeps the old filter mask in the index or in the last look-up, so that mask must be clear.
  if (!encoded.empty() && old->mask == 0U) return native().write_chunk(box.start.data(), encoded, 0);

  // A chunk that bypasses HDF5's own cache leaves no record of its new place, and another try would free the old one
  // a second time.
  if (!transfer(box, nullptr, data.data())) {
    health_ = Health::kBeyondRepair;
    return false;
  }
  if (!native().store_cached_chunks()) return false;
  if (old->size == 0 || !old->mask) return true;

  // HDF5 leaves the index alone if the size is the same, even if it skipped other filters this time. The chunk would
  // be unreadable once the last look-up, which has the new mask, is forgotten.
  const std::optional<Record> stored = look_up(box);
  return stored && (stored->size != old->size || stored->mask == old->mask || enter_in_index(box));
}

std::optional<DatasetStorage::Record> DatasetStorage::look_up(const layout::Box& box) {
  const std::optional<std::size_t> size = native().chunk_size(box.start.data());
  if (!size) return std::nullopt;
  std::uint32_t mask = 0;
  if (*size > 0) {
    const cache::Scratch stored(engine_.cache(), *size);
    if (!stored) return Record{.size = *size};
    if (!native().read_chunk(box.start.data(), stored.bytes(), mask)) return std::nullopt;
  }
  return Record{.size = *size, .mask = mask};
}

// A second try finds its place already allocated, and so leaves the index alone. A change of size enters it.
bool DatasetStorage::enter_in_index(const layout::Box& box) {
  const hsize_t* offset = box.start.data();
  const std::optional<std::size_t> size = native().chunk_size(offset);
  if (!size) return false;
  const cache::Scratch padded(engine_.cache(), *size + 1);
  if (!padded) return false;
  padded.bytes().back() = std::byte{0};
  const Bytes stored = padded.bytes().first(*size);
  std::uint32_t mask = 0;
  return native().read_chunk(offset, stored, mask) && native().write_chunk(offset, padded.bytes(), mask) &&
         native().write_chunk(offset, stored, mask);
}

void DatasetStorage::keep_cause() noexcept {
  try {
    cause_ = host::innermost_error(engine_.library.h5);
  } catch (const std::bad_alloc&) {
    cause_.clear();
  }
}

std::string DatasetStorage::failure() const {
  const host::Aside aside(engine_.library.h5);
  const host::Object object = native().object();
  const std::string path = object.path();
  return "h5jet could not store a chunk of " + (path.empty() ? "an unnamed dataset" : "dataset \"" + path + "\"") +
         " in \"" + object.file_name() + "\": " + (cause_.empty() ? "out of memory" : cause_);
}

DiskRoom::Verdict room_in(const host::NativeDataset& dataset, catalog::File& file, std::uint64_t wanted,
                          std::uint64_t added) noexcept {
  if (file.description->driver == describe::Driver::kCore) return DiskRoom::Verdict::kAssured;
  const auto file_end = [&] {
    const host::Aside aside(dataset.library.h5);
    return dataset.file().end_of_allocation().value_or(HADDR_MAX);
  };
  return file.room.check(file.description->descriptor, wanted, added, std::cref(file_end));
}

}  // namespace h5jet::io
