#include "connector/describe/filter_probe.h"

#include <algorithm>
#include <string_view>

#include "base/text.h"
#include "codec/trial.h"
#include "connector/host/errors.h"

namespace h5jet::describe {
namespace {

Support claimed_support(bool decodes, bool encodes) {
  if (!decodes) return Support::kNone;
  return encodes ? Support::kDecodeAndEncode : Support::kDecode;
}

// Each side decodes what the other encodes. The host encodes first, so that a foreign decoder is not given bytes that
// it was never meant to see.
Support round_trip(const host::RegisteredFilter& theirs, const codec::FilterSpec& trial) {
  if (!theirs.can_decode()) return Support::kNone;
  const std::vector<std::byte> chunk = codec::trial_chunk();
  const codec::Pipeline ours({trial}, chunk.size());
  if (!theirs.can_encode() && !ours.can_encode()) return Support::kForeign;
  std::vector<std::byte> scratch(std::max(ours.decode_scratch_bytes(), ours.encode_scratch_bytes()));

  if (theirs.can_encode()) {
    const host::RegisteredFilter::Output stored = theirs.encode(trial.parameters, chunk);
    if (!stored) return Support::kNone;
    std::vector<std::byte> decoded(chunk.size());
    if (!ours.decode(*stored, 0, decoded, scratch) || decoded != chunk) return Support::kForeign;
    // Where h5jet has no encoder, this is the only chunk on which to try the host's decoder.
    if (!ours.can_encode() && theirs.decode(trial.parameters, *stored) != chunk) return Support::kForeign;
  }
  if (ours.can_encode()) {
    std::vector<std::byte> stored(ours.max_encoded_bytes());
    const std::optional<std::size_t> size = ours.encode(chunk, stored, scratch);
    if (!size) throw std::bad_alloc();  // nothing else keeps this chunk from shrinking
    if (theirs.decode(trial.parameters, std::span(stored).first(*size)) != chunk) return Support::kForeign;
  }
  return claimed_support(true, theirs.can_encode());
}

// Some zstd filters raise any level below 1 to 1, and others pass it on to the library. The filter is compared with
// itself, since its version of the library may give other bytes than h5jet's.
bool raises_low_levels(const host::RegisteredFilter& zstd) {
  constexpr std::array kLevelOne{1U};
  constexpr std::array kFastLevel{static_cast<unsigned>(-5)};
  const std::vector<std::byte> chunk = codec::trial_chunk();
  return zstd.encode(kFastLevel, chunk) == zstd.encode(kLevelOne, chunk);
}

// netCDF's zstd filter fails, both ways, unless it has exactly one parameter. It prints when it does, so it is told by
// its name and not by a trial.
bool rejects_parameters(const host::RegisteredFilter& filter, const codec::FilterSpec& stored) {
  return stored.id == codec::kZstdId && stored.parameters.size() != 1 && std::string_view(filter.name()) == "zstd";
}

// A program's own filter may crash on a trial's parameters or data, so only one that claims to be the known filter gets
// a trial. One with no name does if it takes no more parameters than the trial gives.
bool deserves_trial(const host::RegisteredFilter& filter, const codec::FilterSpec& stored,
                    const codec::FilterSpec& trial) {
  constexpr std::array<std::string_view, 6> kWords{"zstd", "zstandard", "lz4", "lzf", "bitshuffle", "blosc"};
  const std::string name = lower_case(filter.name());
  if (name.empty()) return stored.parameters.size() <= trial.parameters.size();
  return std::ranges::any_of(kWords, [&](std::string_view word) { return name.find(word) != std::string::npos; });
}

}  // namespace

Support FilterProbe::support(const codec::Pipeline& pipeline) {
  Support least = Support::kDecodeAndEncode;
  auto trial = pipeline.trials().begin();
  for (const codec::FilterSpec& filter : pipeline.filters()) {
    if (codec::is_built_in(filter.id)) {
      least = std::min(least, built_in_support(filter.id));
    } else if (!table_.is_readable()) {
      return Support::kForeign;
    } else {
      least = std::min(least, pipeline.can_decode() ? trial_support(filter, *trial++) : caching_support(filter.id));
    }
  }
  return least;
}

std::vector<codec::FilterSpec> FilterProbe::with_host_levels(std::vector<codec::FilterSpec> filters) {
  for (codec::FilterSpec& filter : filters) {
    if (filter.id != codec::kZstdId || filter.parameters.empty() || static_cast<int>(filter.parameters[0]) > 0)
      continue;
    if (support(codec::Pipeline({filter}, codec::kTrialBytes)) != Support::kDecodeAndEncode) continue;
    Registration& zstd = registrations_.at(filter.id);
    if (!zstd.lowest_level_is_one) {
      const host::ErrorStackGuard error_guard(h5_);
      zstd.lowest_level_is_one = raises_low_levels(zstd.filter);
    }
    if (*zstd.lowest_level_is_one) filter.parameters[0] = 1;
  }
  return filters;
}

// A filter that is missing is asked for again, since a plugin can supply one that HDF5 was built without.
Support FilterProbe::built_in_support(unsigned id) {
  if (const std::optional<Support> known = built_in_[id]) return *known;
  const host::ErrorStackGuard error_guard(h5_);
  const auto filter = static_cast<H5Z_filter_t>(id);
  unsigned abilities = 0;
  if (h5_.H5Zfilter_avail(filter) <= 0 || h5_.H5Zget_filter_info(filter, &abilities) < 0) return Support::kNone;
  return built_in_[id].emplace(claimed_support((abilities & H5Z_FILTER_CONFIG_DECODE_ENABLED) != 0,
                                               (abilities & H5Z_FILTER_CONFIG_ENCODE_ENABLED) != 0));
}

// For a filter that h5jet would run itself.
Support FilterProbe::trial_support(const codec::FilterSpec& stored, const codec::FilterSpec& trial) {
  Registration* registration = registration_of(stored.id);
  if (registration == nullptr) return Support::kNone;
  if (rejects_parameters(registration->filter, stored)) return Support::kForeign;
  const auto known = registration->trials.find(trial.parameters);
  if (known != registration->trials.end()) return known->second;
  if (!deserves_trial(registration->filter, stored, trial)) return Support::kForeign;
  const host::ErrorStackGuard error_guard(h5_);
  const Support found = round_trip(registration->filter, trial);
  registration->trials.emplace(trial.parameters, found);
  return found;
}

// For a pipeline that HDF5 decodes and h5jet only caches. Any filter will do, but only one for each id: the cache
// knows a chunk by its stored bytes, and would answer for a second filter with the first one's values.
Support FilterProbe::caching_support(unsigned id) {
  const std::optional<host::RegisteredFilter> filter = table_.find(id);
  if (!filter || !filter->can_decode()) return Support::kNone;
  if (cached_decoders_.try_emplace(id, *filter).first->second != *filter) return Support::kForeign;
  return claimed_support(true, filter->can_encode());
}

// Null if the host has no such filter. Forgets what was learnt about one that has been replaced.
FilterProbe::Registration* FilterProbe::registration_of(unsigned id) {
  const std::optional<host::RegisteredFilter> filter = table_.find(id);
  if (!filter) return nullptr;
  const auto known = registrations_.find(id);
  if (known != registrations_.end() && known->second.filter == *filter) return &known->second;
  return &registrations_.insert_or_assign(id, Registration{.filter = *filter}).first->second;
}

}  // namespace h5jet::describe
