#include "connector/dataset/vlen/vlen_read.h"

#include <algorithm>
#include <limits>

#include "connector/dataset/planning.h"
#include "engine/read/planned_scatter.h"

namespace h5jet::dataset {
namespace {

// A stored reference, its element's number, and what grouping and locating may need.
constexpr std::size_t kBytesPerReference = 16 + 8 + ReferenceBatch::kBytesPerRun + HeapReader::kBytesPerCollection;
constexpr std::size_t kBatchDivisor = 4;  // of the budget
constexpr std::size_t kMostReferences = std::size_t{1} << 17U;

// The default limit of HDF5's metadata cache, which holds whole collections.
constexpr std::uint64_t kHdf5HeapCache = 32 * kMiB;
// h5jet reads and parses about this much of a heap in the time that it saves on one value.
constexpr std::uint64_t kHeapBytesPerValue = 512;

}  // namespace

std::optional<Reason> VlenRead::run() {
  if (!buffer_.uses_programs_allocator()) return run_pass(Pass::kAllocateAsFound);
  if (const std::optional<Reason> refusal = run_pass(Pass::kCheck)) return refusal;
  return run_pass(Pass::kAllocateInOrder);
}

std::optional<Reason> VlenRead::run_pass(Pass pass) {
  pass_ = pass;
  const auto read_one = [this](const layout::Plan& plan, const layout::Box* box) { return read_plan(plan, box); };
  return run_plans(context_, references_.grid(), selections_, Direction::kRead, std::cref(read_one));
}

std::optional<Reason> VlenRead::read_plan(const layout::Plan& plan, const layout::Box* box) {
  if (const std::optional<Reason> refusal = references_.before_read(plan)) return refusal;
  const std::size_t capacity =
      std::min(context_.cache().budget() / kBatchDivisor / kBytesPerReference, kMostReferences);
  engine::ReadTally tally;
  for (std::size_t first = 0; first < plan.size();) {
    const PackedPlan packed(plan, first, capacity);
    if (const std::optional<Reason> refusal = read_batch(packed, tally)) return refusal;
    first += packed.size();
  }
  if (pass_ != Pass::kAllocateInOrder) references_.after_read(tally, plan, box);  // once for each read
  return std::nullopt;
}

std::optional<Reason> VlenRead::read_batch(const PackedPlan& plan, engine::ReadTally& tally) {
  if (plan.elements() > std::numeric_limits<std::uint32_t>::max()) return Reason::budget;
  const std::size_t reference_size = heap_.format.reference_size();
  const cache::Scratch stored(context_.cache(), plan.elements() * reference_size);
  if (!stored) return Reason::budget;
  const record::Conversion copy = record::Conversion::identity(reference_size);
  const engine::PlannedScatter scatter(references_.grid(), references_.array().format(), plan, copy,
                                       stored.bytes().data(), plan.elements());
  engine::ReadPart part{.array = references_.array(), .scatter = scatter, .w0 = references_.w0()};
  if (const std::optional<Reason> refusal = engine::read(context_.runtime(), {&part, 1})) return refusal;
  tally.prefetched += part.tally.prefetched;
  tally.first_used += part.tally.first_used;

  ReferenceBatch batch(heap_.format, stored.bytes());
  cache::Reservation for_reader;
  if (!batch.group(context_.cache()) ||
      !context_.cache().reserve(for_reader, batch.addresses().size() * HeapReader::kBytesPerCollection)) {
    return Reason::budget;
  }
  HeapReader reader(context_.runtime(), references_.array().shared_source(), heap_);
  if (!reader.locate(batch.addresses())) return Reason::bad_heap;
  if (is_faster_in_hdf5(batch, reader.located_bytes())) return Reason::few_values;
  return read_values(plan, batch, reader);
}

// True for a read that takes little from each of its collections, if HDF5 may still have them all from the last one.
bool VlenRead::is_faster_in_hdf5(const ReferenceBatch& batch, std::uint64_t heap_bytes) const {
  if (batch.size() < selections_.file.elements || heap_bytes > kHdf5HeapCache) return false;
  std::uint64_t worth = batch.size() * kHeapBytesPerValue;
  for (std::size_t i = 0; i < batch.size() && worth < heap_bytes; ++i)
    worth += 2 * buffer_.stored_size(batch[i].length);  // HDF5 copies each value twice
  return worth < heap_bytes;
}

std::optional<Reason> VlenRead::read_values(const PackedPlan& plan, const ReferenceBatch& batch, HeapReader& reader) {
  // For each reference, the number of its element in the program's buffer.
  const cache::Scratch numbers(context_.cache(), batch.size() * sizeof(std::uint64_t));
  if (!numbers) return Reason::budget;
  auto* const elements = reinterpret_cast<std::uint64_t*>(numbers.bytes().data());
  if (pass_ != Pass::kCheck) {
    bool claimed = true;
    std::uint64_t* next = elements;
    plan.visit_unpacked([&](const layout::Rows& rows) {
      claimed = claimed && buffer_.claim(rows, next);
      next += rows.length * rows.count;
    });
    if (!claimed) return Reason::budget;
  }
  for (std::size_t i = 0; pass_ == Pass::kAllocateInOrder && i < batch.size(); ++i) {
    if (batch[i].address != 0 && !buffer_.allocate(elements[i], batch[i].length)) return Reason::budget;
  }
  return reader.read([&](std::size_t place, const codec::HeapCollection& collection) -> std::optional<Reason> {
    for (const ReferenceBatch::Run& run : batch.runs_of(place)) {
      if (const std::optional<Reason> refusal = read_run(batch, run, collection, elements)) return refusal;
    }
    return std::nullopt;
  });
}

std::optional<Reason> VlenRead::read_run(const ReferenceBatch& batch, ReferenceBatch::Run run,
                                         const codec::HeapCollection& collection, const std::uint64_t* elements) {
  for (std::size_t i = run.first; i < run.last; ++i) {
    const codec::HeapReference reference = batch[i];
    const std::optional<ConstBytes> object = collection.object(reference.index);
    if (!object || object->size() != buffer_.stored_size(reference.length)) return Reason::bad_heap;
    if (pass_ == Pass::kCheck) continue;
    if (pass_ == Pass::kAllocateAsFound && !buffer_.allocate(elements[i], reference.length)) return Reason::budget;
    buffer_.fill(elements[i], object->data(), reference.length);
  }
  return std::nullopt;
}

}  // namespace h5jet::dataset
