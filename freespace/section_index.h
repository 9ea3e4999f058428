// Disjoint sections, found by place and by class and size. Every operation takes logarithmic time, amortised.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "freespace/checked_class.h"

namespace h5jet::freespace {

class SectionIndex {
 public:
  SectionIndex();
  ~SectionIndex();

  // The section must overlap none.
  void insert(const Section& section);

  // Removes and returns the section that starts at `offset`, which must exist.
  Section extract(std::uint64_t offset);

  // The last section that starts before `offset`, and the first that does not.
  struct Neighbours {
    std::optional<Section> before;
    std::optional<Section> after;
  };
  [[nodiscard]] Neighbours around(std::uint64_t offset) const;

  // The range of the first section of a type, in the order of size and then offset, that is not before `least`.
  [[nodiscard]] std::optional<Range> smallest(std::uint32_t type, Range least);

  // In the order of their offsets.
  void for_each(const std::function<void(const Section&)>& visit) const;

 private:
  struct Trees;

  void index_by_size();

  std::unique_ptr<Trees> trees_;
};

}  // namespace h5jet::freespace
