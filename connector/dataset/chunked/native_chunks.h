// The chunks of one open dataset, through the native connector.
#pragma once

#include "connector/dataset/context.h"
#include "connector/dataset/driver_source.h"
#include "connector/describe/dataset.h"

namespace h5jet::dataset {

class NativeChunks {
 public:
  NativeChunks(Context& context, const catalog::Dataset& dataset, const describe::Dataset& description,
               describe::Swmr swmr = describe::Swmr::kOff)
      : context_(context),
        dataset_(dataset),
        description_(description),
        swmr_(swmr),
        source_(make_source(context, dataset)) {}
  NativeChunks(const NativeChunks&) = delete;
  NativeChunks& operator=(const NativeChunks&) = delete;
  ~NativeChunks() { source_->revoke(); }

  [[nodiscard]] Context& context() const { return context_; }
  [[nodiscard]] catalog::File& file() const { return *dataset_.file; }
  [[nodiscard]] const describe::Dataset& description() const { return description_; }
  [[nodiscard]] describe::Swmr swmr() const { return swmr_; }
  // For the stored bytes at addresses that are known. It fails once this object is gone.
  [[nodiscard]] const std::shared_ptr<engine::ByteSource>& source() const { return source_; }
  [[nodiscard]] host::NativeDataset dataset() const {
    assert(!dataset_.handles.empty());
    return context_.native(dataset_.handles.front());
  }

  // H5Dget_chunk_storage_size, H5Dread_chunk and H5Dwrite_chunk. The size is 0 for a chunk that is not allocated.
  [[nodiscard]] std::optional<std::size_t> stored_size(layout::ChunkId chunk) const {
    return dataset().chunk_size(box_of(chunk).start.data());
  }
  bool read_stored(layout::ChunkId chunk, Bytes stored, std::uint32_t& mask) const {
    return dataset().read_chunk(box_of(chunk).start.data(), stored, mask);
  }
  [[nodiscard]] bool write_stored(layout::ChunkId chunk, ConstBytes stored, std::uint32_t mask) const {
    return dataset().write_chunk(box_of(chunk).start.data(), stored, mask);
  }

  // H5Dread and H5Dwrite of the part of a chunk that is inside the extent, and so through HDF5's own filters and cache.
  [[nodiscard]] bool read_decoded(layout::ChunkId chunk, Bytes data) const;
  [[nodiscard]] bool write_decoded(layout::ChunkId chunk, ConstBytes data) const;

 private:
  [[nodiscard]] layout::Box box_of(layout::ChunkId chunk) const { return description_.grid.box_of(chunk); }
  template <typename Move>
  bool with_selections(layout::ChunkId chunk, const Move& move) const;

  Context& context_;
  const catalog::Dataset& dataset_;
  const describe::Dataset& description_;
  const describe::Swmr swmr_;
  const std::shared_ptr<engine::ByteSource> source_;
};

}  // namespace h5jet::dataset
