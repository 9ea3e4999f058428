// A pipeline and one buffer in serial form, as test/support/codec_samples.py writes them.
#pragma once

#include <optional>
#include <utility>

#include "codec/pipeline.h"
#include "codec/reader.h"

namespace h5jet::codec {

struct Case {
  Pipeline pipeline;
  std::uint32_t mask;
  ConstBytes bytes;
  unsigned last_filter;  // the one that meets the stored bytes; 0 if there is none
};

inline std::optional<Case> parse_case(ConstBytes serial, std::size_t max_chunk_bytes) {
  Reader reader(serial);
  const std::size_t chunk_bytes = reader.little<std::uint32_t>();
  const unsigned mask = reader.byte();
  std::vector<FilterSpec> filters(reader.byte());
  for (FilterSpec& filter : filters) {
    filter.id = reader.little<std::uint16_t>();
    filter.parameters.resize(reader.byte());
    for (unsigned& parameter : filter.parameters) parameter = reader.little<std::uint32_t>();
  }
  if (!reader.ok() || chunk_bytes > max_chunk_bytes) return {};
  const unsigned last_filter = filters.empty() ? 0 : filters.back().id;
  return Case{Pipeline(std::move(filters), chunk_bytes), mask, reader.rest(), last_filter};
}

}  // namespace h5jet::codec
