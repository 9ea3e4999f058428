// Finds the live part of the global heap, from all that can name its objects.
#pragma once

#include <string>

#include "tools/live_heap.h"
#include "tools/stored_values.h"

namespace h5jet::tools {

class HeapUsage {
 public:
  HeapUsage(const Library& h5, const std::string& path) : h5_(h5), file_(path), heap_(file_), values_(h5) {}

  // These are false if some values cannot be read, whose heap objects then count as lost.
  [[nodiscard]] bool add_attributes(hid_t object);
  [[nodiscard]] bool add_dataset(hid_t dataset, const H5O_token_t& token);

  // As LiveHeap::measure.
  void measure(const std::function<void(freespace::Range)>& visit) { heap_.measure(visit); }

 private:
  bool add_attribute(hid_t object, const char* name);
  StoredValues::Receiver marker(const StoredType& type);

  const Library& h5_;
  FileReader file_;
  LiveHeap heap_;
  StoredValues values_;
};

}  // namespace h5jet::tools
