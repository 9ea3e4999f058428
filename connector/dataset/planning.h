// Turns the two selections of a read or write into copy plans over a grid of chunks.
#pragma once

#include <functional>
#include <optional>

#include "connector/dataset/context.h"
#include "connector/dataset/dataset_io.h"
#include "connector/describe/selection.h"

namespace h5jet::dataset {

// Carries a plan out, or gives the reason to stop. `box` is the file selection if the plan is of one whole box.
using PlanRunner = std::function<std::optional<Reason>(const layout::Plan& plan, const layout::Box* box)>;

// A strided box on both sides makes one plan, which needs no memory. So do lists of indices in the file with a box in
// memory, but for the lists themselves. Any other pair is cut into runs, and makes a plan for each window of them.
std::optional<Reason> run_plans(Context& context, const layout::Grid& grid, const describe::Selections& selections,
                                Direction direction, const PlanRunner& run);

}  // namespace h5jet::dataset
