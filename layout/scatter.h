// Carries out a piece of a plan, converting each element on the way.
#pragma once

#include <cstddef>

#include "layout/plan.h"
#include "record/conversion.h"

namespace h5jet::layout {

// One piece of a plan, or a share of one.
struct Part {
  const Plan& plan;
  std::size_t index = 0;
  Share share;

  // Passing the visitor by reference keeps std::function from allocating.
  template <typename Visitor>
  void visit(const Visitor& visitor) const {
    plan.visit(index, share, std::cref(visitor));
  }
  template <typename Visitor>
  void visit_stacks(const Visitor& visitor) const {
    plan.visit_stacks(index, share, std::cref(visitor));
  }
};

void scatter(const Rows& rows, const record::Conversion& conversion, const std::byte* chunk, std::byte* memory);
void scatter(const Stack& stack, const record::Conversion& conversion, const std::byte* chunk, std::byte* memory);
void gather(const Part& part, const record::Conversion& conversion, const std::byte* memory, std::byte* chunk);

// As `scatter` from a chunk in which every element is `element`.
void scatter_repeated(const Part& part, const record::Conversion& conversion, const std::byte* element,
                      std::byte* memory);

}  // namespace h5jet::layout
