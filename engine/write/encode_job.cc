#include "engine/write/encode_job.h"

#include <algorithm>
#include <cassert>

namespace h5jet::engine {

std::size_t EncodeJob::bytes_per_chunk(const Format& format) {
  return cache::BufferPool::footprint(format.pipeline.max_encoded_bytes());
}

std::size_t EncodeJob::shared_bytes(const Format& format) {
  return cache::BufferPool::footprint(format.pipeline.encode_scratch_bytes()) + format.budgeted_context_bytes(true);
}

void EncodeJob::add(DirtyChunk& chunk, DirtyReservation reservation) {
  assert(!started_ && &chunk.array() == &array_);
  chunks_.push_back(&chunk);
  chunk.join(*this);
  reservation_.absorb(std::move(reservation));
  added_bytes_ += chunk.footprint();
}

void EncodeJob::start() {
  if (!std::exchange(started_, true)) task_ = runtime_.cpu_workers().start(Priority::kLater, [this] { encode(); });
}

void EncodeJob::finish() noexcept {
  runtime_.cpu_workers().finish(task_, Priority::kLater);
  const ThreadRules::TaskScope scope;
  encode();  // whatever a cancelled task left
}

void EncodeJob::withdraw(DirtyChunk& chunk) noexcept {
  assert(chunk.job() == this);
  task_.cancel();
  chunks_.erase(std::ranges::find(chunks_, &chunk));
  chunk.leave_job();
}

void EncodeJob::encode() noexcept {
  cache::Buffer scratch;
  for (DirtyChunk* chunk : chunks_) chunk->encode(runtime_.cache().buffers(), scratch);
}

}  // namespace h5jet::engine
