// Random selections, each with the list of the elements that it names.
#pragma once

#include "test/support/writer/dice.h"
#include "test/support/writer/model.h"

namespace writer {

struct Selection {
  Id space;
  std::vector<std::size_t> indices;  // in the order of transfer
};

Selection select_all(const Shape& extent);

// At least one element of a model that has some.
Selection select_in_file(Dice& dice, const Model& model);

// A place in memory for the elements of `in_file`.
Selection select_in_memory(Dice& dice, const Selection& in_file);

// The same values as another type, and back.
Bytes to_bytes(const std::vector<int>& values, hid_t type);
std::vector<int> to_values(Bytes bytes, hid_t type);

}  // namespace writer
