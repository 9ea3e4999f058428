// The messages of a group's header that lead to its links.
#pragma once

#include "metadata/fields.h"
#include "metadata/object_header.h"

namespace h5jet::metadata {

// An old-style group has a version 1 B-tree of symbol nodes, and a local heap of names.
void follow_symbol_table(Fields message, const GoalPtr& goal, Children& out);

// A dense group has a fractal heap of link messages, and version 2 B-trees that index them.
void follow_link_info(Fields message, const GoalPtr& goal, Children& out);

// A compact group has link messages in its header. This reads one to its end.
void follow_link(Fields& message, const GoalPtr& goal, Children& out);

}  // namespace h5jet::metadata
