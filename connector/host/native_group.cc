#include "connector/host/native_group.h"

#include <bit>

#include "codec/endian.h"

namespace h5jet::host {

std::uint64_t header_address(const Token& token) noexcept {
  return codec::load_little<std::uint64_t>(std::as_bytes(std::span(token)).data());
}

std::vector<std::uint64_t> list_members(const Object& neighbour, const Token& group, const LinkOrder& order,
                                        std::size_t most) {
  std::vector<std::uint64_t> addresses;
  addresses.reserve(most);  // so that the callback cannot throw
  const H5L_iterate2_t note = [](hid_t /*group*/, const char* /*name*/, const H5L_info2_t* link, void* data) {
    auto& list = *static_cast<std::vector<std::uint64_t>*>(data);
    if (link->type == H5L_TYPE_HARD) list.push_back(header_address(std::bit_cast<Token>(link->u.token)));
    return list.size() < list.capacity() ? H5_ITER_CONT : H5_ITER_STOP;
  };

  const H5VL_class_t& native = neighbour.library.native;
  const hid_t dxpl = neighbour.library.default_transfer;
  auto token = std::bit_cast<H5O_token_t>(group);
  H5VL_loc_params_t by_token{.obj_type = neighbour.type, .type = H5VL_OBJECT_BY_TOKEN};
  by_token.loc_data.loc_by_token.token = &token;
  H5I_type_t type = H5I_BADID;
  void* opened = native.object_cls.open(neighbour.pointer, &by_token, &type, dxpl, nullptr);
  if (opened == nullptr) return {};
  if (type == H5I_GROUP) {
    const H5VL_loc_params_t by_self{.obj_type = H5I_GROUP, .type = H5VL_OBJECT_BY_SELF};
    H5VL_link_specific_args_t arguments{.op_type = H5VL_LINK_ITER};
    arguments.args.iterate = {.recursive = order.recursive,
                              .idx_type = order.index,
                              .order = order.direction,
                              .op = note,
                              .op_data = &addresses};
    native.link_cls.specific(opened, &by_self, &arguments, dxpl, nullptr);
  }
  const auto close = type == H5I_GROUP     ? native.group_cls.close
                     : type == H5I_DATASET ? native.dataset_cls.close
                                           : native.datatype_cls.close;
  close(opened, dxpl, nullptr);
  return addresses;
}

}  // namespace h5jet::host
