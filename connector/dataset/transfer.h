// Where every read and write enters: decides whether h5jet serves the call, and has each dataset's DatasetIo do it.
#pragma once

#include <optional>
#include <span>

#include "connector/dataset/context.h"
#include "connector/dataset/dataset_io.h"

namespace h5jet::dataset {

// The arguments of H5Dread_multi or H5Dwrite_multi.
struct Call {
  [[nodiscard]] Request request(std::size_t index) const {
    return {direction,
            datasets[index],
            memory_types[index],
            memory_spaces[index],
            file_spaces[index],
            dxpl,
            const_cast<void*>(buffers[index])};
  }

  Direction direction;
  std::span<void*> datasets;
  const hid_t* memory_types;
  const hid_t* memory_spaces;
  const hid_t* file_spaces;
  hid_t dxpl;
  const void* const* buffers;
  bool through_native_connector;
};

// Empty if the whole call was served. Otherwise it is ready for the native connector, whatever part of it was done.
// Throws Error if the call must fail, because a write to the file cannot be stored; and std::bad_alloc if memory is
// short.
std::optional<Reason> serve(Context& context, const Call& call);

}  // namespace h5jet::dataset
