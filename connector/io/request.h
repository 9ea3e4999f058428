// One dataset's part of a read or write, from its dataspaces to the cache.
#pragma once

#include <optional>

#include "connector/describe/selection.h"
#include "connector/io/served.h"

namespace h5jet::io {

struct Request {
  Direction direction = Direction::kRead;
  catalog::DatasetPtr dataset;
  std::shared_ptr<Served> served;
  ConversionPtr conversion;
  describe::Selections selections;
  void* buffer = nullptr;
  float w0 = 0;
};

// After a refusal, part of it may be done.
std::optional<Reason> run(Engine& engine, const Request& request);

}  // namespace h5jet::io
