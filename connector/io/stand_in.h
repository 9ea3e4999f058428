// A forked child must see its parent's dirty chunks without storing them. For a read that only the native connector
// can do, the selected chunks are copied to a dataset in memory, and that is read instead.
#pragma once

#include <optional>

#include "connector/io/served.h"

namespace h5jet::io {

class StandIn {
 public:
  // Throws if the copy cannot be made.
  StandIn(Engine& engine, Served& served, void* dataset, hid_t file_space);
  StandIn(const StandIn&) = delete;
  StandIn& operator=(const StandIn&) = delete;
  ~StandIn();

  [[nodiscard]] void* dataset() const { return h5_.H5VLobject(dataset_->get()); }

 private:
  bool create(const host::NativeDataset& original);
  bool copy_chunks(Engine& engine, Served& served, hid_t file_space);

  const host::Api& h5_;
  std::optional<host::Id> file_;
  std::optional<host::Id> dataset_;
};

}  // namespace h5jet::io
