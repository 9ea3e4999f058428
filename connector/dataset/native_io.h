// The datasets whose reads and writes are all left to the native connector.
#pragma once

#include "connector/dataset/context.h"
#include "connector/dataset/dataset_io.h"

namespace h5jet::dataset {

class NativeIo : public DatasetIo {
 public:
  NativeIo(Context& context, catalog::File& file, Reason reason) : context_(context), file_(file), reason_(reason) {}

  std::optional<Reason> refusal_of(const Request& /*request*/) final { return reason_; }
  std::optional<Reason> transfer(const Request& /*request*/) final { return reason_; }
  void before_native_transfer(const Request& request, Reason reason) override;
  void invalidate() noexcept override {}

  // Not worth keeping after a close if the reason is cheap to find again.
  bool closed() noexcept final { return reason_ != Reason::not_chunked && reason_ != Reason::mpi; }

 protected:
  [[nodiscard]] Context& context() const { return context_; }

 private:
  Context& context_;
  catalog::File& file_;
  Reason reason_;
};

// HDF5 reads and writes a virtual dataset's sources itself, and any dataset may be one of them.
class VirtualIo final : public NativeIo {
 public:
  VirtualIo(Context& context, catalog::File& file) : NativeIo(context, file, Reason::virtual_dataset) {}

  void before_native_transfer(const Request& request, Reason reason) override;
  void invalidate() noexcept override { context().note_virtual_write(); }
  [[nodiscard]] bool has_sources() const override { return true; }
};

}  // namespace h5jet::dataset
