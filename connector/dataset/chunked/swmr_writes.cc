#include "connector/dataset/chunked/swmr_writes.h"

#include <algorithm>

namespace h5jet::dataset {
namespace {

bool compresses(const codec::FilterSpec& filter) {
  constexpr unsigned kBitshuffle = 32008;
  constexpr std::size_t kCompressor = 4;  // among its parameters
  if (filter.id == kBitshuffle) return filter.parameters.size() > kCompressor && filter.parameters[kCompressor] != 0;
  return filter.id != H5Z_FILTER_SHUFFLE && filter.id != H5Z_FILTER_FLETCHER32;
}

// HDF5 writes the dataset's header only after such an index, and does not evict the header while the index is open.
bool holds_back_extent(std::optional<H5D_chunk_index_t> index) {
  return index == H5D_CHUNK_IDX_EARRAY || index == H5D_CHUNK_IDX_FARRAY || index == H5D_CHUNK_IDX_BT2;
}

}  // namespace

std::optional<Reason> refuse_swmr_writes(const NativeChunks& chunks) {
  if (chunks.swmr() != describe::Swmr::kWriter) return std::nullopt;
  // A chunk that keeps its size is rewritten in place, where readers see it at once.
  const bool chunks_move = std::ranges::any_of(chunks.description().filters, compresses);
  return chunks_move && holds_back_extent(chunks.dataset().index_type()) ? std::nullopt : std::optional(Reason::swmr);
}

}  // namespace h5jet::dataset
