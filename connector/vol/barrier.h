// The one table that says what must happen before each operation of the native connector, so that whatever looks at
// the data sees every earlier write and nothing cached goes stale.
#pragma once

#include <cstdint>
#include <span>

#include "connector/dataset/context.h"

namespace h5jet::vol {

// The callbacks that carry an operation code.
enum class Family : std::uint8_t {
  kDatasetGet,
  kDatasetSpecific,
  kDatasetOptional,
  kFileSpecific,
  kFileOptional,
  kGroupSpecific,
  kGroupOptional,
  kLinkSpecific,
  kObjectSpecific,
  kObjectOptional,
  kObjectCopy,
  kAttributeSpecific,
};

enum class Effect : std::uint8_t {
  kNone,
  kStore,  // store what can be stored without harm to a parent process, and never fail
  kCommit,
  kInvalidate,  // commit, then check every cached chunk again
  kForget,      // commit, then describe the datasets again too
};

enum class Reach : std::uint8_t {
  kDataset,  // the object, if it is a dataset; every dataset, if it is a virtual one
  kFile,
  kEverything,
};

struct Barrier {
  Effect effect = Effect::kNone;
  Reach reach = Reach::kDataset;
};

// An operation that the table does not know gets the strongest. Reads, writes, resizes and closes decide for
// themselves, in dataset/.
Barrier barrier_for(Family family, int operation) noexcept;

// Gives the datasets that it invalidated or forgot.
std::vector<catalog::DatasetPtr> before(dataset::Context& context, const Barrier& barrier, const host::Object& object);
// Again afterwards, since an operation can call back into the program.
void after(const Barrier& barrier, std::span<const catalog::DatasetPtr> reached) noexcept;

}  // namespace h5jet::vol
