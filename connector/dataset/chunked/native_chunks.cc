#include "connector/dataset/chunked/native_chunks.h"

namespace h5jet::dataset {

// Calls `move(type, memory_space, file_space)`. Its errors stay on the stack, although closing the spaces clears it.
template <typename Move>
bool NativeChunks::with_selections(layout::ChunkId chunk, const Move& move) const {
  const host::Api& h5 = context_.h5();
  const layout::Box box = box_of(chunk);
  layout::Coordinates shape;
  const layout::Coordinates origin{};
  for (int d = 0; d < box.rank; ++d) shape[d] = description_.grid.axis(d).chunk;
  hid_t errors = H5I_INVALID_HID;
  bool done = false;
  {
    const host::Id asked_type(h5, description_.type < 0 ? dataset().type() : H5I_INVALID_HID);
    const host::Id memory(h5, h5.H5Screate_simple(box.rank, shape.data(), nullptr));
    const host::Id file(h5, dataset().space());
    const auto select = [&](const host::Id& space, const layout::Coordinates& start) {
      return h5.H5Sselect_hyperslab(space.get(), H5S_SELECT_SET, start.data(), nullptr, box.count.data(), nullptr) >= 0;
    };
    done = select(memory, origin) && select(file, box.start) &&
           move(asked_type ? asked_type.get() : description_.type, memory.get(), file.get());
    if (!done) errors = h5.H5Eget_current_stack();
  }
  if (errors >= 0) h5.H5Eset_current_stack(errors);
  return done;
}

bool NativeChunks::read_decoded(layout::ChunkId chunk, Bytes data) const {
  return with_selections(
      chunk, [&](hid_t type, hid_t memory, hid_t file) { return dataset().read(type, memory, file, data.data()); });
}

bool NativeChunks::write_decoded(layout::ChunkId chunk, ConstBytes data) const {
  return with_selections(
      chunk, [&](hid_t type, hid_t memory, hid_t file) { return dataset().write(type, memory, file, data.data()); });
}

}  // namespace h5jet::dataset
