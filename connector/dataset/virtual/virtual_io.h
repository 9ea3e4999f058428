// A virtual dataset. h5jet reads its sources itself where it can, and HDF5 does the rest with no callback.
// docs/virtual.md lists what is served.
#pragma once

#include <chrono>
#include <memory>
#include <vector>

#include "connector/dataset/conversions.h"
#include "connector/describe/selection.h"

namespace h5jet::dataset {

class VirtualIo final : public DatasetIo {
 public:
  VirtualIo(Context& context, const catalog::Dataset& dataset);
  ~VirtualIo() override;

  std::optional<Reason> refusal_of(const Request& request) override;
  std::optional<Reason> transfer(const Request& request) override;
  void before_native_transfer(const Request& request, Reason reason) override;
  void invalidate() noexcept override {}  // only its sources cache anything
  [[nodiscard]] bool has_sources() const override { return true; }

  bool after_resize(const hsize_t* /*extent*/) noexcept override { return false; }
  bool closed() noexcept override;
  bool is_irreplaceable() noexcept override { return true; }

 private:
  struct Served;

  // What a call that went native could reach.
  struct NativeCall {
    std::optional<layout::Box> bounds;  // none for everything
    std::chrono::nanoseconds time;
  };

  std::optional<Reason> check(const Request& request, ConversionPtr& conversion, describe::Selections& selections);
  std::optional<Reason> describe_if_worthwhile(const Request& request);
  [[nodiscard]] std::optional<Reason> refusal_of_file() const;
  [[nodiscard]] bool is_worth_describing(const Request& request) const;
  std::optional<Reason> describe(hid_t dcpl);

  bool prepare_sources_for_write(const Request& request, Reason reason);
  void note_native_call(const NativeCall& call);
  void hand_over_sources() noexcept;

  Context& context_;
  const catalog::Dataset& dataset_;
  std::optional<std::size_t> mapping_count_;
  std::vector<NativeCall> calls_before_description_;
  std::unique_ptr<Served> served_;  // from the time that the mappings are described
  std::optional<Reason> refuses_everything_;
  unsigned refusals_in_a_row_ = 0;  // of reads that had begun to open sources
};

}  // namespace h5jet::dataset
