#include "cache/encoding.h"

#include <algorithm>

namespace h5jet::cache {
namespace {

void encode(BufferPool& buffers, const codec::Pipeline& pipeline, const std::vector<DirtyChunk*>& chunks) noexcept {
  Buffer scratch;
  for (DirtyChunk* chunk : chunks) {
    if (chunk->encoded_size) continue;
    if (!scratch) scratch = buffers.allocate(pipeline.encode_scratch_bytes());
    chunk->encoded = buffers.allocate(pipeline.max_encoded_bytes());
    chunk->encoded_size = 0;
    if (!scratch || !chunk->encoded) continue;
    chunk->encoded_size = pipeline.encode(chunk->data.bytes(), chunk->encoded.bytes(), scratch.bytes()).value_or(0);
  }
}

}  // namespace

std::size_t Encoding::bytes_per_chunk(const Format& format) {
  return BufferPool::footprint(format.pipeline.max_encoded_bytes());
}

std::size_t Encoding::shared_bytes(const Format& format) {
  return BufferPool::footprint(format.pipeline.encode_scratch_bytes()) + large_context_bytes(format.pipeline, true);
}

void Encoding::start(Cache& cache) {
  if (std::exchange(started, true)) return;
  task = cache.workers().start(Urgency::kLater,
                               [this, &cache] { encode(cache.buffers(), array->format->pipeline, chunks); });
}

void Encoding::finish(Cache& cache) noexcept {
  cache.workers().finish(task, Urgency::kLater);
  encode(cache.buffers(), array->format->pipeline, chunks);  // those that a cancelled task left
}

void Encoding::withdraw(DirtyChunk& chunk) noexcept {
  task.cancel();
  chunks.erase(std::ranges::find(chunks, &chunk));
  chunk.forget_encoding();
}

}  // namespace h5jet::cache
