// A virtual dataset. h5jet reads its sources itself where it can, and HDF5 does the rest with no callback.
// docs/virtual.md lists what is served.
#pragma once

#include <chrono>
#include <memory>

#include "connector/dataset/conversions.h"
#include "connector/describe/selection.h"

namespace h5jet::dataset {

class VirtualIo final : public DatasetIo {
 public:
  // `dcpl` is only counted. It may be negative, or not of a virtual layout.
  VirtualIo(Context& context, const catalog::Dataset& dataset, hid_t dcpl);
  ~VirtualIo() override;

  std::optional<Reason> refusal_of(const Request& request) override;
  std::optional<Reason> transfer(const Request& request) override;
  void before_native_transfer(const Request& request, Reason reason) override;
  void invalidate() noexcept override {}  // only its sources cache anything
  [[nodiscard]] bool has_sources() const override { return true; }
  void before_nested_transfer() override;

  bool after_resize(const hsize_t* /*extent*/) noexcept override { return outlasts_reload(); }
  bool outlasts_reload() noexcept override;
  void before_link_change() noexcept override;
  void before_mount_change() noexcept override { leave_to_hdf5(); }
  bool closed() noexcept override;
  bool is_irreplaceable() noexcept override { return true; }

 private:
  struct Served;

  // What one or more calls that went native could reach.
  struct NativeCalls {
    void include(const NativeCalls& later);

    std::optional<layout::Box> bounds;  // none for everything
    std::chrono::nanoseconds time;      // of the first
  };

  std::optional<Reason> check(const Request& request, ConversionPtr& conversion, describe::Selections& selections);
  std::optional<Reason> describe_if_worthwhile(const Request& request);
  [[nodiscard]] std::optional<Reason> refusal_of_file() const;
  [[nodiscard]] std::uint64_t work_of(const Request& request) const;
  std::optional<Reason> describe();

  void check_source_files(const Request& request);
  bool prepare_sources_for_write(const Request& request, Reason reason);
  void note_native_calls(const NativeCalls& calls);
  [[nodiscard]] bool is_in_writable_file() const noexcept;
  void hand_over_sources() noexcept;
  void leave_to_hdf5() noexcept;

  Context& context_;
  const catalog::Dataset& dataset_;
  std::size_t mapping_count_ = 0;

  // Until the mappings are described.
  std::optional<NativeCalls> early_calls_;
  std::uint64_t early_work_ = 0;  // see `work_of`

  std::unique_ptr<Served> served_;  // from the time that the mappings are described
  std::optional<Reason> refuses_everything_;
  unsigned refusals_in_a_row_ = 0;  // of reads that had begun to open sources
};

}  // namespace h5jet::dataset
