#include "connector/driver/driver.h"

#include <algorithm>
#include <exception>
#include <utility>

#include "connector/describe/file.h"
#include "connector/driver/file_facts.h"
#include "connector/driver/hole_check.h"
#include "connector/driver/wrap_context.h"
#include "connector/host/errors.h"

namespace h5jet::driver {
namespace {

constexpr unsigned kCreates = 0x02 | 0x04;  // H5F_ACC_TRUNC and H5F_ACC_EXCL

template <typename Step>
void quietly(const host::Api& h5, const Step& step) noexcept {
  const host::ErrorStackGuard error_guard(h5);
  try {
    step();
  } catch (const std::exception&) {
    count(SpaceCounter::stopped_error);
  }
}

host::Object root_of(const host::NativeFile& file) {
  return {.library = file.library, .pointer = file.pointer, .type = H5I_FILE};
}

freespace::HoleCheck check_for(const host::NativeFile& file, const DriverFile& added) {
  return [file, &added](std::span<const freespace::Range> holes) {
    return check_holes(file, added.disk(), added.base(), holes);
  };
}

// Headers in a cache image are not in their own places until HDF5 has loaded it, at its first look at any object, and
// has flushed.
freespace::HoleCheck opening_check_for(const host::NativeFile& file, const DriverFile& added) {
  return [file, check = check_for(file, added)](std::span<const freespace::Range> holes) {
    const host::Object root = root_of(file);
    return root.identity() && root.flush_file() ? check(holes) : freespace::Verdict::unknown;
  };
}

}  // namespace

DriverFile* Driver::find(void* file) {
  const auto number = host::Object{.library = library_, .pointer = file, .type = H5I_FILE}.file_number();
  return number ? sec2_.find(*number) : nullptr;
}

void Driver::before_open(unsigned flags, hid_t fapl) noexcept {
  if ((flags & describe::kWritable) == 0) return;
  quietly(library_.h5, [&] {
    if (library_.capabilities.reclaim && sec2_.install(fapl, library_.sec2_driver)) {
      opening_with_cache_image_ = makes_cache_image(library_.h5, fapl);
      sec2_.begin_open((flags & kCreates) != 0);
    } else {
      count(SpaceCounter::skipped_driver);
    }
  });
}

bool Driver::arm(void* file) noexcept {
  if (!sec2_.has_files()) return false;
  bool may_have_holes = false;
  quietly(library_.h5, [&] {
    DriverFile* added = find(file);
    if (added == nullptr) return;
    handles_[file] = added->number();
    if (!added->claim_first_open()) return;
    const host::NativeFile native{.library = library_, .pointer = file};
    if (const std::optional<SpaceCounter> reason = reason_to_skip(native, opening_with_cache_image_)) {
      count(*reason);
    } else if (!added->arm(opening_check_for(native, *added))) {
      count(SpaceCounter::skipped_driver);
    } else if (!added->fresh()) {
      may_have_holes = true;
    }
  });
  return may_have_holes;
}

void Driver::adopt_holes() noexcept {
  if (!sec2_.has_files()) return;
  quietly(library_.h5, [&] {
    for (const auto& [file, number] : handles_) adopt_holes(file, number);
    for (const auto& [file, lingering] : lingering_) adopt_holes(file, lingering.number);
  });
}

void Driver::adopt_holes(void* dataset) noexcept {
  if (!sec2_.has_files()) return;
  quietly(library_.h5, [&] {
    const host::NativeFile file = host::NativeDataset{.library = library_, .pointer = dataset}.file();
    if (file.pointer != nullptr) adopt_holes(file.pointer, root_of(file).file_number().value_or(0));
  });
}

// Whatever HDF5 hands out for a hole's size is then the driver's. From the largest down, that is the hole itself.
void Driver::adopt_holes(void* handle, unsigned long number) {
  DriverFile* const found = sec2_.find(number);
  if (found == nullptr || found->fresh() || !found->active() || library_.h5.allocate_in_file == nullptr) return;
  DriverFile& added = *found;
  const host::NativeFile file{.library = library_, .pointer = handle};
  constexpr int kMostRounds = 16;  // an unaligned hole goes in parts
  bool took_any = true;
  for (int round = 0; round < kMostRounds && std::exchange(took_any, false); ++round) {
    std::vector<freespace::Range> holes = free_sections(file, H5FD_MEM_DRAW).value_or(std::vector<freespace::Range>{});
    std::ranges::sort(holes, std::greater{}, &freespace::Range::size);
    for (const freespace::Range hole : holes) {
      const std::uint64_t size = added.usable_size(hole);
      const std::optional<haddr_t> address = size > 0 && added.active() ? file.allocate_raw_data(size) : std::nullopt;
      if (!address) continue;
      added.adopt({*address, size});
      took_any = true;
    }
  }
}

// SWMR readers may still look at freed space. And an H5Fstart_swmr_write that fails late, when a reader may already
// have opened the file, turns the metadata accumulator on.
void Driver::after_swmr_start(void* file, bool succeeded) noexcept {
  if (!sec2_.has_files()) return;
  quietly(library_.h5, [&] {
    DriverFile* added = find(file);
    if (added != nullptr && (succeeded || added->accumulates_metadata())) added->stop(SpaceCounter::skipped_swmr);
  });
}

void Driver::before_file_close(void* file, bool whole) noexcept {
  handles_.erase(file);
  if (whole && sec2_.has_files()) quietly(library_.h5, [&] { learn_if_last(file, file); });
}

// If the file's identifier was closed first, the file closes inside the close of its last object. So look before that.
void Driver::before_object_close(void* object) noexcept {
  for (auto entry = lingering_.begin(); entry != lingering_.end(); ++entry) {
    if (entry->second.objects.erase(object) == 0) continue;
    if (!entry->second.objects.empty()) return;
    void* file = entry->first;
    const bool open = sec2_.find(entry->second.number) != nullptr;
    lingering_.erase(entry);
    if (open) quietly(library_.h5, [&] { learn_if_last(file, object); });
    return;
  }
}

void Driver::learn_if_last(void* file, const void* closing) {
  lingering_.erase(file);
  DriverFile* added = find(file);
  if (added == nullptr || !added->active()) return;
  const host::NativeFile native{.library = library_, .pointer = file};
  std::vector<void*> holders = objects_holding(native);
  std::erase(holders, closing);
  if (!holders.empty()) {
    lingering_[file] = {added->number(), {holders.begin(), holders.end()}};
    return;
  }
  if (is_open_elsewhere(native)) return;
  const WrapContext wrap_context(native);
  if (!wrap_context) return;
  if (auto holes = root_of(native).flush_file() ? free_sections(native, H5FD_MEM_DEFAULT) : std::nullopt) {
    added->learn(std::move(*holes), check_for(native, *added));
  } else {
    added->stop(SpaceCounter::stopped_error);
  }
}

}  // namespace h5jet::driver
