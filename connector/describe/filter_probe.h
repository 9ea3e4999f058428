// What the host's own filters can do, and whether they are the ones that h5jet knows.
//
// h5jet does no more than the host could, so that a program works the same without it. An id says little about that:
// a program can register any function under it, at any time, and a well-known filter can be built without some of its
// compressors. So each registration is tried on one small chunk, once for each compressor that datasets ask of it.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "codec/pipeline.h"
#include "codec/registry.h"
#include "connector/host/filter_table.h"

namespace h5jet::describe {

// In rising order: a pipeline has the least of its filters'.
enum class Support : std::uint8_t {
  kForeign,  // the host has a filter of that id, but h5jet cannot show that it would give the same values
  kNone,     // the host lacks the filter, or the compressor
  kDecode,
  kDecodeAndEncode,
};

// One for each HDF5 library. Its members print nothing, leave no error, and open no file. They are for a callback, or
// for a program with one thread.
class FilterProbe {
 public:
  explicit FilterProbe(const host::Api& h5) : h5_(h5), table_(h5) {}

  // Ask before every read and write, since the answer changes with the registered filters. Once a filter is known,
  // this makes no call to HDF5's API and allocates nothing.
  Support support(const codec::Pipeline& pipeline);

  // A dataset's filters, with the compression levels that the host's filters would really use.
  std::vector<codec::FilterSpec> with_host_levels(std::vector<codec::FilterSpec> filters);

 private:
  // What has been learnt about the filter that is now registered under one id.
  struct Registration {
    host::RegisteredFilter filter;
    std::map<std::vector<unsigned>, Support> trials;  // by their parameters
    std::optional<bool> lowest_level_is_one;          // for zstd
  };

  Support built_in_support(unsigned id);
  Support trial_support(const codec::FilterSpec& stored, const codec::FilterSpec& trial);
  Support caching_support(unsigned id);
  Registration* registration_of(unsigned id);

  const host::Api& h5_;
  host::FilterTable table_;
  std::array<std::optional<Support>, codec::kBuiltInIds> built_in_;
  std::map<unsigned, Registration> registrations_;
  std::map<unsigned, host::RegisteredFilter> cached_decoders_;  // the filters whose output may be in the cache
};

}  // namespace h5jet::describe
