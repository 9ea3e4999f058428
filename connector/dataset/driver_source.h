// The engine's ByteSource for a file without a descriptor, such as a Python file object. It reads through HDF5's file
// driver, so that neighbouring chunks can come in one request.
#pragma once

#include <optional>

#include "connector/dataset/context.h"
#include "engine/storage/byte_source.h"

namespace h5jet::dataset {

class DriverSource final : public engine::ByteSource {
 public:
  // Whether the file can be read this way.
  static bool suits(const Context& context, const describe::File& file);

  DriverSource(Context& context, const catalog::Dataset& dataset) : context_(context), dataset_(dataset) {}

  bool read(std::uint64_t offset, Bytes buffer) noexcept override;
  [[nodiscard]] Kind kind() const noexcept override { return Kind::kSerial; }

 private:
  Context& context_;
  const catalog::Dataset& dataset_;
  std::optional<std::uint64_t> user_block_;
};

// A DriverSource if that suits the dataset's file, and otherwise one on the file's descriptor.
std::shared_ptr<engine::ByteSource> make_source(Context& context, const catalog::Dataset& dataset);

}  // namespace h5jet::dataset
