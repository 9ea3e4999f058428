// Dirty chunks may wait only while their disk is sure to have room for them.
#pragma once

#include "connector/dataset/context.h"
#include "connector/dataset/dataset_io.h"

namespace h5jet::dataset {

// Whether the file of an open dataset has room for `wanted` more bytes, of which `added` are new since the last call.
DiskRoom::Verdict room_in(const host::NativeDataset& dataset, catalog::File& file, std::uint64_t wanted,
                          std::uint64_t added) noexcept;

// A native write must not take the room that the waiting chunks count on. If room is short, this stores them and
// returns false.
bool secure_room_before_native_write(Context& context, catalog::File& file, const Request& write);

}  // namespace h5jet::dataset
