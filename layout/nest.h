// The loops that pair a strided box of a chunk with one of the program's buffer.
#pragma once

#include <array>
#include <cstdint>

#include "layout/plan.h"

namespace h5jet::layout {

class Nest {
 public:
  struct Loop {
    std::uint64_t count;
    std::uint64_t chunk_step;
    std::uint64_t memory_step;
  };

  // Moves the first element on each side.
  void advance(std::uint64_t in_chunk, std::uint64_t in_memory) {
    chunk_offset_ += in_chunk;
    memory_offset_ += in_memory;
  }

  // Puts a loop around the others, or lengthens the outermost if that comes to the same.
  void wrap(const Loop& outer) {
    if (outer.count == 1) return;
    if (depth_ > 0) {
      Loop& inner = loops_[depth_ - 1];
      if (outer.chunk_step == inner.count * inner.chunk_step && outer.memory_step == inner.count * inner.memory_step) {
        inner.count *= outer.count;
        return;
      }
    }
    loops_[depth_++] = outer;
  }

  // Hands out a share of the outermost loop, in order. It uses the nest up.
  template <typename Visitor>
  void visit(Share share, const Visitor& visitor) {
    if (!narrow_to(share)) return;
    if (depth_ < 1) loops_[depth_++] = {.count = 1, .chunk_step = 1, .memory_step = 1};
    while (depth_ < kStackDepth) loops_[depth_++] = {.count = 1, .chunk_step = 0, .memory_step = 0};
    const Loop& along = loops_[0];
    const Loop& across = loops_[1];
    const Loop& layers = loops_[2];
    const Rows rows{.length = along.count,
                    .count = across.count,
                    .chunk = {.offset = chunk_offset_, .step = along.chunk_step, .row_step = across.chunk_step},
                    .memory = {.offset = memory_offset_, .step = along.memory_step, .row_step = across.memory_step}};
    Stack stack{
        .rows = rows, .layers = layers.count, .chunk_step = layers.chunk_step, .memory_step = layers.memory_step};
    depth_ == kStackDepth ? visitor(stack) : visit_level(depth_ - 1, stack, visitor);
  }

 private:
  static constexpr int kStackDepth = 3;

  // False if the share is empty.
  bool narrow_to(Share share) {
    if (depth_ == 0) return share.index == 0;
    Loop& outer = loops_[depth_ - 1];
    const std::uint64_t begin = share.begin(outer.count);
    outer.count = share.end(outer.count) - begin;
    advance(begin * outer.chunk_step, begin * outer.memory_step);
    return outer.count > 0;
  }

  template <typename Visitor>
  void visit_level(int level, Stack stack, const Visitor& visitor) const {
    const Loop& loop = loops_[level];
    for (std::uint64_t i = 0; i < loop.count; ++i) {
      level == kStackDepth ? visitor(stack) : visit_level(level - 1, stack, visitor);
      stack.rows.chunk.offset += loop.chunk_step;
      stack.rows.memory.offset += loop.memory_step;
    }
  }

  int depth_ = 0;
  std::array<Loop, kMaxRank> loops_;  // the innermost first
  std::uint64_t chunk_offset_ = 0;
  std::uint64_t memory_offset_ = 0;
};

}  // namespace h5jet::layout
