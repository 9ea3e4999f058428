#include "tools/stored_values.h"

#include <algorithm>
#include <exception>
#include <numeric>

namespace h5jet::tools {
namespace {

constexpr double kElementsAtOnce = 1 << 20;
constexpr double kChunksAtOnce = 1024;  // HDF5 needs some kilobytes for each chunk of a read
constexpr double kSparse = 16;          // a dataset is sparse if it stores under one chunk in this many

// The read in progress. HDF5 passes no pointer of ours to a conversion.
class Reading {
 public:
  Reading(const Library& h5, const StoredValues::Receiver& receiver) : h5_(h5), receiver_(receiver) {
    current() = this;
  }
  Reading(const Reading&) = delete;
  Reading& operator=(const Reading&) = delete;
  ~Reading() { current() = nullptr; }

  static herr_t convert(hid_t source, hid_t /*target*/, H5T_cdata_t* state, std::size_t count, std::size_t stride,
                        std::size_t /*background_stride*/, void* elements, void* /*background*/, hid_t /*dxpl*/) {
    if (state->command != H5T_CONV_CONV) return 0;
    const Reading* reading = current();
    if (reading == nullptr || stride != 0) return -1;
    const std::size_t size = reading->h5_.H5Tget_size(source);
    if (size != reading->receiver_.element_size) return -1;
    try {
      reading->receiver_.take({static_cast<const std::byte*>(elements), count * size});
      return 0;
    } catch (const std::exception&) {
      return -1;
    }
  }

 private:
  static const Reading*& current() {
    static const Reading* reading = nullptr;
    return reading;
  }

  const Library& h5_;
  const StoredValues::Receiver& receiver_;
};

// In floating point, which no shape overflows.
double elements_in(const std::vector<hsize_t>& shape) {
  return std::accumulate(shape.begin(), shape.end(), 1.0,
                         [](double product, hsize_t side) { return product * static_cast<double>(side); });
}

using ChunkVisit = std::function<void(const hsize_t* start)>;

bool for_each_chunk(const Library& h5, hid_t dataset, ChunkVisit visit) {
  const H5D_chunk_iter_op_t on_chunk = [](const hsize_t* start, unsigned, haddr_t, hsize_t, void* data) {
    (*static_cast<ChunkVisit*>(data))(start);
    return 0;
  };
  return h5.H5Dchunk_iter(dataset, H5P_DEFAULT, on_chunk, &visit) >= 0;
}

}  // namespace

StoredValues::StoredValues(const Library& h5) : h5_(h5), opaque_(h5, h5.H5Tcreate(H5T_OPAQUE, 1)) {
  const std::string failure = "HDF5 refuses a conversion";
  // A soft conversion holds for the whole class of its source type. To HDF5, strings are sequences too.
  const auto add_class_of = [&](hid_t type) {
    h5.check(h5.H5Tregister(H5T_PERS_SOFT, "stored values", type, opaque_.get(), Reading::convert), failure);
  };
  const hsize_t length = 1;
  add_class_of(h5.own(h5.H5Tvlen_create(opaque_.get()), failure).get());
  add_class_of(h5.own(h5.H5Tarray_create2(opaque_.get(), 1, &length), failure).get());
  add_class_of(h5.own(h5.H5Tcreate(H5T_COMPOUND, 1), failure).get());
  add_class_of(h5.constant("H5T_STD_REF_OBJ_g"));
}

bool StoredValues::read_attribute(hid_t attribute, const Receiver& receiver) const {
  const Reading reading(h5_, receiver);
  std::vector<std::byte> unused((h5_.H5Aget_storage_size(attribute) / std::max<hsize_t>(receiver.element_size, 1)) + 1);
  const host::Id space(h5_, h5_.H5Aget_space(attribute));
  const hssize_t elements = h5_.H5Sget_select_npoints(space.get());
  return elements >= 0 && elements < std::ssize(unused) && h5_.H5Aread(attribute, opaque_.get(), unused.data()) >= 0;
}

bool StoredValues::read_dataset(hid_t dataset, const Receiver& receiver) const {
  const Reading reading(h5_, receiver);
  const host::Id list(h5_, h5_.H5Dget_create_plist(dataset));
  const host::Id space(h5_, h5_.H5Dget_space(dataset));
  Extent dims(H5S_MAX_RANK);
  const int rank = h5_.H5Sget_simple_extent_dims(space.get(), dims.data(), nullptr);
  if (rank < 0 || h5_.H5Pget_external_count(list.get()) != 0) return false;
  dims.resize(rank);
  const H5D_layout_t layout = h5_.H5Pget_layout(list.get());
  if (layout == H5D_VIRTUAL || h5_.H5Sget_select_npoints(space.get()) == 0) return true;
  if (layout == H5D_CHUNKED) {
    Extent chunk(rank);
    return h5_.H5Pget_chunk(list.get(), rank, chunk.data()) == rank && read_chunks(dataset, dims, chunk);
  }
  return h5_.H5Dget_storage_size(dataset) == 0 || read_box(dataset, Extent(rank), dims, kElementsAtOnce);
}

bool StoredValues::read_chunks(hid_t dataset, const Extent& dims, const Extent& chunk) const {
  double stored_chunks = 0;
  if (!for_each_chunk(h5_, dataset, [&](const hsize_t*) { ++stored_chunks; })) return false;
  Extent grid(dims.size());
  for (std::size_t i = 0; i < dims.size(); ++i) grid[i] = ((dims[i] - 1) / std::max<hsize_t>(chunk[i], 1)) + 1;
  const double in_chunk = elements_in(chunk);
  const double most_elements = std::max(in_chunk, std::min(kElementsAtOnce, kChunksAtOnce * in_chunk));
  if (elements_in(grid) <= kSparse * stored_chunks) return read_box(dataset, Extent(dims.size()), dims, most_elements);

  bool complete = true;
  const bool listed = for_each_chunk(h5_, dataset, [&](const hsize_t* first) {
    const Extent start(first, first + dims.size());
    Extent count(dims.size());
    for (std::size_t i = 0; i < dims.size(); ++i) count[i] = std::min(chunk[i], dims[i] - std::min(dims[i], start[i]));
    // HDF5 can list wrong places if the one unlimited dimension is not the first.
    hsize_t stored_bytes = 0;
    complete = complete && elements_in(count) > 0 &&
               h5_.H5Dget_chunk_storage_size(dataset, first, &stored_bytes) >= 0 && stored_bytes > 0 &&
               read_box(dataset, start, count, most_elements);
  });
  return listed && complete;
}

// Halves the box along its first long side until it is small enough for one read.
bool StoredValues::read_box(hid_t dataset, Extent start, Extent count, double most_elements) const {
  if (elements_in(count) > most_elements) {
    const std::size_t side = std::ranges::find_if(count, [](hsize_t length) { return length > 1; }) - count.begin();
    const hsize_t whole = count[side];
    count[side] = whole / 2;
    if (!read_box(dataset, start, count, most_elements)) return false;
    start[side] += count[side];
    count[side] = whole - count[side];
    return read_box(dataset, start, count, most_elements);
  }
  const host::Id in_file(h5_, h5_.H5Dget_space(dataset));
  const host::Id in_memory(h5_, h5_.H5Screate_simple(static_cast<int>(count.size()), count.data(), nullptr));
  if (!count.empty() &&
      h5_.H5Sselect_hyperslab(in_file.get(), H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr) < 0) {
    return false;
  }
  std::vector<std::byte> unused(static_cast<std::size_t>(elements_in(count)));
  return h5_.H5Dread(dataset, opaque_.get(), in_memory.get(), in_file.get(), H5P_DEFAULT, unused.data()) >= 0;
}

}  // namespace h5jet::tools
