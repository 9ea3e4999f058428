// One read of variable-length values. It takes a batch of references at a time from the dataset's array, reads each
// collection that they name once, and copies the objects into memory of their own.
#pragma once

#include <optional>

#include "connector/dataset/array_source.h"
#include "connector/dataset/vlen/heap_reader.h"
#include "connector/dataset/vlen/packed_plan.h"
#include "connector/dataset/vlen/reference_batch.h"
#include "connector/dataset/vlen/vlen_buffer.h"
#include "connector/describe/selection.h"

namespace h5jet::dataset {

class VlenRead {
 public:
  VlenRead(Context& context, ArraySource& references, const describe::Heap& heap,
           const describe::Selections& selections, VlenBuffer& buffer)
      : context_(context), references_(references), heap_(heap), selections_(selections), buffer_(buffer) {}

  // After a refusal, the buffer may hold some of the values.
  std::optional<Reason> run();

 private:
  // The program's allocator may hand out an arena that fits one read exactly, and count on the order of the calls. So
  // it is called in the order of storage, as by HDF5, and only after a pass that has checked every reference.
  enum class Pass : std::uint8_t {
    kAllocateAsFound,  // with malloc: each value when its collection has been read
    kCheck,
    kAllocateInOrder,
  };

  std::optional<Reason> run_pass(Pass pass);
  std::optional<Reason> read_plan(const layout::Plan& plan, const layout::Box* box);
  std::optional<Reason> read_batch(const PackedPlan& plan, engine::ReadTally& tally);
  std::optional<Reason> read_values(const PackedPlan& plan, const ReferenceBatch& batch, HeapReader& reader);
  std::optional<Reason> read_run(const ReferenceBatch& batch, ReferenceBatch::Run run,
                                 const codec::HeapCollection& collection, const std::uint64_t* elements);
  [[nodiscard]] bool is_faster_in_hdf5(const ReferenceBatch& batch, std::uint64_t heap_bytes) const;

  Context& context_;
  ArraySource& references_;
  const describe::Heap& heap_;
  const describe::Selections& selections_;
  VlenBuffer& buffer_;
  Pass pass_ = Pass::kAllocateAsFound;
};

}  // namespace h5jet::dataset
