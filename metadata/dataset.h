// The messages of a dataset's header that lead to its stored bytes.
#pragma once

#include "metadata/fields.h"
#include "metadata/object_header.h"

namespace h5jet::metadata {

struct Dataspace {
  Coordinates dims;
  Coordinates maxdims;  // kUndefined for an unlimited one
};

Dataspace parse_dataspace(Fields message);

void follow_layout(Fields message, const Dataspace& space, const Goal& goal, Children& out);

}  // namespace h5jet::metadata
