// The datasets whose reads and writes are all left to the native connector.
#pragma once

#include "connector/dataset/context.h"
#include "connector/dataset/dataset_io.h"

namespace h5jet::dataset {

class NativeIo final : public DatasetIo {
 public:
  NativeIo(Context& context, catalog::File& file, Reason reason) : context_(context), file_(file), reason_(reason) {}

  std::optional<Reason> refusal_of(const Request& /*request*/) override { return reason_; }
  std::optional<Reason> transfer(const Request& /*request*/) override { return reason_; }
  void before_native_transfer(const Request& request, Reason reason) override;
  void invalidate() noexcept override {}

  // Not worth keeping after a close if the reason is cheap to find again.
  bool closed() noexcept override { return reason_ != Reason::not_chunked && reason_ != Reason::mpi; }

 private:
  Context& context_;
  catalog::File& file_;
  Reason reason_;
};

}  // namespace h5jet::dataset
