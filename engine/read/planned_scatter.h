// The scatter stage: follows a copy plan from decoded chunks into the program's buffer, converting each element.
#pragma once

#include "engine/format.h"
#include "engine/transfer.h"
#include "layout/plan.h"
#include "record/conversion.h"

namespace h5jet::engine {

class PlannedScatter final : public Scatter {
 public:
  // `elements` are those of the whole call, of which the plan may be a part.
  PlannedScatter(const layout::Grid& grid, const Format& format, const layout::Plan& plan,
                 const record::Conversion& conversion, void* buffer, std::uint64_t elements);

  [[nodiscard]] std::size_t size() const override { return plan_.size(); }
  [[nodiscard]] Piece piece(std::size_t index) const override;
  void copy(std::size_t index, Share share, std::byte* chunk) const override;
  void copy_shuffled(std::size_t index, Share share, const std::byte* planes) const override;
  [[nodiscard]] std::byte* destination(std::size_t index) const override;
  [[nodiscard]] ByteRange span(std::size_t index) const override;
  [[nodiscard]] std::size_t interleaved_pieces() const override;
  [[nodiscard]] bool can_fill() const override;
  void fill(std::size_t index) const override;

 private:
  [[nodiscard]] bool has_short_rows(const layout::Stack& stack) const;
  // `write_short` takes the stacks of short rows, and `write` all other rows.
  template <typename WriteShort, typename Write>
  void write_piece(std::size_t index, Share share, const WriteShort& write_short, const Write& write) const;
  void copy_shuffled_tile(const layout::Stack& stack, const std::byte* planes) const;
  void convert_shuffled(const layout::Rows& rows, const std::byte* planes, std::byte* memory) const;

  const layout::Grid& grid_;
  const Format& format_;
  const layout::Plan& plan_;
  const record::Conversion& conversion_;
  std::byte* buffer_;
  bool streams_;  // the buffer is too large for the processor's caches
};

}  // namespace h5jet::engine
