// Plain calls on the native connector's groups. One that fails prints nothing and leaves its errors on the stack.
#pragma once

#include <vector>

#include "connector/host/native.h"

namespace h5jet::host {

// The address of an object's header, without the user block. That is what the native connector's tokens hold.
std::uint64_t header_address(const Token& token) noexcept;

// The order in which H5Literate or H5Lvisit gives links.
struct LinkOrder {
  H5_index_t index = H5_INDEX_NAME;
  H5_iter_order_t direction = H5_ITER_INC;
  bool recursive = false;

  bool operator==(const LinkOrder&) const = default;
};

// The header addresses of the first `most` hard links of a group in the file of `neighbour`. Call it only inside a
// callback of the connector, since HDF5 makes an identifier for the group.
std::vector<std::uint64_t> list_members(const Object& neighbour, const Token& group, const LinkOrder& order,
                                        std::size_t most);

}  // namespace h5jet::host
