// A copy plan, a conversion and the program's buffer, in the form that the cache asks for.
#pragma once

#include "cache/transfer.h"
#include "connector/describe/dataset.h"
#include "layout/plan.h"
#include "record/conversion.h"

namespace h5jet::io {

class PlannedRead final : public cache::Reading {
 public:
  // `elements` are those of the whole call, of which the plan may be a part.
  PlannedRead(const describe::Dataset& dataset, const layout::Plan& plan, const record::Conversion& conversion,
              void* buffer, std::uint64_t elements);

  [[nodiscard]] std::size_t size() const override { return plan_.size(); }
  [[nodiscard]] cache::Piece piece(std::size_t index) const override;
  void copy_out(std::size_t index, cache::Share share, const std::byte* chunk) const override;
  void copy_out_shuffled(std::size_t index, cache::Share share, const std::byte* planes) const override;
  [[nodiscard]] std::byte* destination(std::size_t index) const override;
  [[nodiscard]] bool can_fill() const override;
  void fill_out(std::size_t index) const override;

 private:
  template <typename Write>
  void write_piece(std::size_t index, cache::Share share, const Write& write) const;
  void convert_shuffled(const layout::Rows& rows, const std::byte* planes, std::byte* memory) const;

  const describe::Dataset& dataset_;
  const layout::Plan& plan_;
  const record::Conversion& conversion_;
  std::byte* buffer_;
  bool streams_;
};

class PlannedWrite final : public cache::Writing {
 public:
  // `may_repeat` says that the plan can name an element twice, so that its count proves nothing.
  PlannedWrite(const describe::Dataset& dataset, const layout::Plan& plan, const record::Conversion& conversion,
               const void* buffer, bool may_repeat)
      : dataset_(dataset),
        plan_(plan),
        conversion_(conversion),
        buffer_(static_cast<const std::byte*>(buffer)),
        may_repeat_(may_repeat) {}

  [[nodiscard]] std::size_t size() const override { return plan_.size(); }
  [[nodiscard]] cache::Piece piece(std::size_t index) const override;
  void copy_in(std::size_t index, cache::Share share, std::byte* chunk) const override;

 private:
  const describe::Dataset& dataset_;
  const layout::Plan& plan_;
  const record::Conversion& conversion_;
  const std::byte* buffer_;
  bool may_repeat_;
};

}  // namespace h5jet::io
