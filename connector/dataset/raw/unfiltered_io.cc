#include "connector/dataset/raw/unfiltered_io.h"

#include <algorithm>

#include "connector/dataset/room.h"
#include "connector/describe/type.h"
#include "connector/host/errors.h"
#include "connector/host/shortcuts.h"
#include "layout/extent.h"

namespace h5jet::dataset {
namespace {

// A dataset is large with this many bytes, chunks, or elements of variable length.
constexpr std::uint64_t kLargeBytes = 512 * kKiB;
constexpr std::uint64_t kManyChunks = 16;
constexpr std::uint64_t kManyStrings = 256;

// A large dataset is described for a read of this many elements, or after a few reads. Any other after many.
constexpr hssize_t kLargeRead = 64;
constexpr std::uint32_t kFewReads = 4;
constexpr std::uint32_t kManyReads = 32;

}  // namespace

bool UnfilteredIo::looks_worth_describing(const Request& request) {
  if (++reads_ > (is_large_ ? kFewReads : kManyReads)) return true;
  const host::Api& h5 = context_.h5();
  const host::Id whole(h5, request.file_space == H5S_ALL ? context_.native(request.handle).space() : H5I_INVALID_HID);
  const host::Dataspace space(h5, whole ? whole.get() : request.file_space);
  layout::Coordinates extent;
  std::uint64_t elements = 1;
  for (int d = space ? space.extent(extent.data()) : 0; d > 0; --d) elements *= extent[d - 1];

  is_large_ = chunk_elements_ > 0 && elements / chunk_elements_ >= kManyChunks;
  if (!is_large_ && elements >= kManyStrings && h5.H5Iget_type(request.memory_type) == H5I_DATATYPE) {
    const host::ErrorStackGuard error_guard(h5);
    is_large_ = elements * h5.H5Tget_size(request.memory_type) >= kLargeBytes ||
                !describe::is_fixed_size(h5, request.memory_type);
  }
  return is_large_ && space.selected_elements() >= kLargeRead;
}

std::shared_ptr<DatasetIo> UnfilteredIo::reader() {
  if (std::exchange(virtual_writes_seen_, context_.virtual_writes()) != context_.virtual_writes()) invalidate();
  if (state_ == State::kUndescribed) {
    reader_ = make_reader_(context_, dataset_);
    state_ = State::kDescribed;
  }
  return reader_;
}

std::shared_ptr<DatasetIo> UnfilteredIo::reader_for(const Request& request) {
  if (request.direction == Direction::kWrite) return nullptr;
  return state_ != State::kUndescribed || looks_worth_describing(request) ? reader() : nullptr;
}

std::optional<Reason> UnfilteredIo::refusal_of(const Request& request) {
  const std::shared_ptr<DatasetIo> io = reader_for(request);
  return io ? io->refusal_of(request) : layout_reason();
}

std::optional<Reason> UnfilteredIo::transfer(const Request& request) {
  const std::shared_ptr<DatasetIo> io = reader_for(request);
  return io ? io->transfer(request) : layout_reason();
}

ArraySource* UnfilteredIo::as_source() {
  const std::shared_ptr<DatasetIo> io = reader();
  return io ? io->as_source() : nullptr;
}

void UnfilteredIo::before_native_transfer(const Request& request, Reason /*reason*/) {
  if (request.direction == Direction::kRead) return;
  if (!context_.write_behind().empty()) secure_room_before_native_write(context_, *dataset_.file, request);
  dataset_.file->writes.note_write();
  invalidate();
}

void UnfilteredIo::invalidate() noexcept {
  reader_.reset();
  state_ = State::kWritten;
}

bool UnfilteredIo::closed() noexcept {
  if (state_ == State::kWritten) state_ = State::kUndescribed;
  return is_large_ || reader_;
}

bool UnfilteredIo::reopened() { return !reader_ || reader_->reopened(); }

}  // namespace h5jet::dataset
