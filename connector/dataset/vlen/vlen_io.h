// A dataset of variable-length strings or sequences, in a file that is open only for reading.
//
// Its elements in the file are references into the global heap. An inner DatasetIo of the dataset's layout reads those,
// as if they were opaque, and VlenRead follows them.
#pragma once

#include <functional>
#include <memory>
#include <variant>

#include "connector/dataset/array_source.h"
#include "connector/describe/vlen.h"

namespace h5jet::dataset {

class VlenIo final : public DatasetIo {
 public:
  using Made = std::variant<std::shared_ptr<DatasetIo>, Reason>;
  // Makes the inner DatasetIo, for elements of this size. It must leave to HDF5 any chunk that would read as a fill
  // value of the program's.
  using MakeInner = std::function<Made(std::size_t element_size)>;

  // For a dataset whose type is not of fixed size. The caller has muted HDF5's error printing.
  static Made make(Context& context, const catalog::Dataset& dataset, hid_t type, hid_t space,
                   const MakeInner& make_inner);

  // `base_type` is from KnownTypes.
  VlenIo(Context& context, std::shared_ptr<DatasetIo> inner, const describe::Heap& heap, describe::VlenKind kind,
         hid_t base_type);

  // Only a call on several datasets asks. If a later one of them went native, this one's values would leak.
  std::optional<Reason> refusal_of(const Request& /*request*/) override { return Reason::variable_length; }
  std::optional<Reason> transfer(const Request& request) override;
  // The file is read-only, so nothing waits to be stored and a native call changes nothing.
  void before_native_transfer(const Request& /*request*/, Reason /*reason*/) override {}
  void invalidate() noexcept override { inner_->invalidate(); }

  bool after_resize(const hsize_t* /*extent*/) noexcept override { return false; }
  bool closed() noexcept override { return inner_->closed(); }
  bool reopened() override { return inner_->reopened(); }

 private:
  [[nodiscard]] bool selects_few(hid_t file_space) const;
  ConversionPtr base_conversion(const Request& request);
  bool hdf5_accepts(const Request& request);

  Context& context_;
  std::shared_ptr<DatasetIo> inner_;
  ArraySource& references_;
  describe::Heap heap_;
  describe::VlenKind kind_;
  Conversions base_conversions_;
  std::optional<H5T_cset_t> accepted_cset_;
  std::uint64_t fewest_values_ = describe::kFewestVlenValues;  // rises after a read that is spread thinly over the heap
};

}  // namespace h5jet::dataset
