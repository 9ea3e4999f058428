#include "connector/dataset/chunked/chunk_sink.h"

#include "cache/scratch.h"
#include "connector/dataset/room.h"
#include "connector/host/errors.h"

namespace h5jet::dataset {

bool Hdf5ChunkSink::commit(layout::ChunkId chunk, ConstBytes data, ConstBytes encoded,
                           bool replaces_clear_mask) noexcept {
  if (health_ == Health::kBeyondRepair) return false;
  const host::ErrorStackGuard error_guard(chunks_.context().h5());
  index_.forget_addresses();
  chunks_.file().writes.note_write();
  const bool after_failure = health_ == Health::kUnindexed;
  // The chunk may still wait in HDF5's own cache, which a look-up would empty whether or not it can store it.
  const bool ready = !after_failure || chunks_.dataset().store_cached_chunks();
  const bool stored =
      ready && store(chunk, data, encoded, replaces_clear_mask) && (!after_failure || enter_in_index(chunk));
  if (stored) {
    health_ = Health::kSound;
    if (last_commits_[0] != chunk) last_commits_ = {chunk, last_commits_[0]};
  } else {
    keep_cause();
    chunks_.file().writes.note_failure();
  }
  index_.set_suspended(health_ != Health::kSound);
  return stored;
}

bool Hdf5ChunkSink::store(layout::ChunkId chunk, ConstBytes data, ConstBytes encoded, bool replaces_clear_mask) {
  const std::optional<Record> old = replaces_clear_mask && !encoded.empty() ? Record{.mask = 0} : look_up(chunk);
  if (!old) return false;
  health_ = Health::kUnindexed;
  if (!encoded.empty() && old->mask == 0U) return chunks_.write_stored(chunk, encoded, 0);

  // A chunk that is too large for HDF5's own cache leaves no record of its new place, and another try would free the
  // old one a second time.
  if (!chunks_.write_decoded(chunk, data)) {
    health_ = Health::kBeyondRepair;
    return false;
  }
  if (!chunks_.dataset().store_cached_chunks()) return false;
  if (old->size == 0 || !old->mask) return true;

  // HDF5 leaves the index alone if the size is the same, even if it skipped other filters this time. The chunk would
  // be unreadable once the last look-up, which has the new mask, is forgotten.
  const std::optional<Record> stored = look_up(chunk);
  return stored && (stored->size != old->size || stored->mask == old->mask || enter_in_index(chunk));
}

std::optional<Hdf5ChunkSink::Record> Hdf5ChunkSink::look_up(layout::ChunkId chunk) {
  const std::optional<std::size_t> size = chunks_.stored_size(chunk);
  if (!size) return std::nullopt;
  std::uint32_t mask = 0;
  if (*size > 0) {
    const cache::Scratch stored(chunks_.context().cache(), *size);
    if (!stored) return Record{.size = *size};
    if (!chunks_.read_stored(chunk, stored.bytes(), mask)) return std::nullopt;
  }
  return Record{.size = *size, .mask = mask};
}

// HDF5 updates the index only when a chunk's size changes, and a second try finds its place already allocated at the
// same size. So this writes the chunk one byte longer, and then as it should be.
bool Hdf5ChunkSink::enter_in_index(layout::ChunkId chunk) {
  const std::optional<std::size_t> size = chunks_.stored_size(chunk);
  if (!size) return false;
  const cache::Scratch padded(chunks_.context().cache(), *size + 1);
  if (!padded) return false;
  padded.bytes().back() = std::byte{0};
  const Bytes stored = padded.bytes().first(*size);
  std::uint32_t mask = 0;
  return chunks_.read_stored(chunk, stored, mask) && chunks_.write_stored(chunk, padded.bytes(), mask) &&
         chunks_.write_stored(chunk, stored, mask);
}

bool Hdf5ChunkSink::has_room(std::size_t waiting_bytes) noexcept {
  const DiskRoom::Verdict verdict =
      room_in(chunks_.dataset(), chunks_.file(), waiting_bytes, chunks_.description().chunk_bytes());
  room_is_known_ = verdict != DiskRoom::Verdict::kUnknown;
  return verdict != DiskRoom::Verdict::kShort;
}

std::size_t Hdf5ChunkSink::replaced_size(layout::ChunkId chunk) noexcept {
  if (health_ != Health::kSound) return 0;
  const host::ErrorStackGuard error_guard(chunks_.context().h5());
  return chunks_.stored_size(chunk).value_or(0);
}

bool Hdf5ChunkSink::leave_in_hdf5_cache(layout::ChunkId chunk, ConstBytes data) noexcept {
  const host::ErrorStackGuard error_guard(chunks_.context().h5());
  return health_ == Health::kSound && chunks_.write_decoded(chunk, data);
}

void Hdf5ChunkSink::displace_last_lookup(layout::ChunkId chunk) noexcept {
  const std::optional<layout::ChunkId> other = last_commits_[last_commits_[0] == chunk ? 1 : 0];
  if (!other || health_ != Health::kSound) return;
  const host::ErrorStackGuard error_guard(chunks_.context().h5());
  look_up(*other);
}

bool Hdf5ChunkSink::has_clear_mask(layout::ChunkId chunk) {
  const host::ErrorStackGuard error_guard(chunks_.context().h5());
  const std::optional<Record> record = look_up(chunk);
  return record && record->mask == 0U;
}

void Hdf5ChunkSink::keep_cause() noexcept {
  try {
    cause_ = host::innermost_error(chunks_.context().h5());
  } catch (const std::bad_alloc&) {
    cause_.clear();
  }
}

std::string Hdf5ChunkSink::failure() const {
  const host::ErrorStackGuard error_guard(chunks_.context().h5());
  const host::Object object = chunks_.dataset().object();
  const std::string path = object.path();
  return "h5jet could not store a chunk of " + (path.empty() ? "an unnamed dataset" : "dataset \"" + path + "\"") +
         " in \"" + object.file_name() + "\": " + (cause_.empty() ? "out of memory" : cause_);
}

}  // namespace h5jet::dataset
