// Collects what one call reads from each source, and passes it to the engine as one parallel read.
#pragma once

#include <list>
#include <memory>
#include <unordered_map>
#include <variant>

#include "connector/dataset/array_source.h"
#include "connector/dataset/virtual/source_set.h"
#include "layout/merged_plan.h"
#include "layout/projection.h"
#include "layout/run_plan.h"

namespace h5jet::dataset {

class ReadBatch {
 public:
  // One source's share. It takes either boxes or runs.
  class Member {
   public:
    [[nodiscard]] const layout::Grid& grid() const { return array_->grid(); }

   private:
    friend class ReadBatch;

    struct PlannedBox {
      PlannedBox(const layout::Grid& grid, const layout::PlacedBox& given)
          : placed(given), plan(grid, placed.box, placed.memory) {}

      layout::PlacedBox placed;
      layout::BoxPlan plan;
    };

    const layout::Plan& seal();

    std::shared_ptr<DatasetIo> io_;
    ArraySource* array_ = nullptr;
    ConversionPtr conversion_;
    std::list<PlannedBox> boxes_;
    std::optional<layout::MergedPlan> merged_;
    std::optional<layout::RunPlan> runs_;
    std::size_t run_capacity_ = 0;
  };

  // `elements` are those of the whole call.
  ReadBatch(Context& context, const Request& request, std::uint64_t elements)
      : context_(context), request_(request), elements_(elements) {}

  // Or the reason why only HDF5 can read the source. A member lasts until the next `flush`.
  std::variant<Member*, Reason> member_for(const SourceSet::Source& source);

  // False if the budget has no room.
  bool add(Member& member, const layout::PlacedBox& placed);
  bool add(Member& member, layout::Run run, std::uint64_t memory);

  // Whether its plans take so much memory that it is time to flush.
  [[nodiscard]] bool is_full() const;

  // Reads everything that has been added.
  std::optional<Reason> flush();
  // Forgets it instead.
  void clear() noexcept;

 private:
  bool account_for(std::size_t bytes);

  Context& context_;
  const Request& request_;
  std::uint64_t elements_;
  std::list<Member> members_;
  std::unordered_map<const SourceSet::Source*, Member*> by_source_;
  std::size_t bytes_ = 0;
  cache::Reservation reservation_;
};

}  // namespace h5jet::dataset
