#include "connector/vol/listings.h"

#include <string_view>

namespace h5jet::vol {
namespace {

// Any other path could cross an external link, and following it twice would call the program's callback twice.
bool names_itself(Location location) {
  if (location->type == H5VL_OBJECT_BY_SELF) return true;
  if (location->type == H5VL_OBJECT_BY_TOKEN) return false;
  const std::string_view path =
      location->type == H5VL_OBJECT_BY_IDX ? location->loc_data.loc_by_idx.name : location->loc_data.loc_by_name.name;
  return path == "." || (path == "/" && location->obj_type == H5I_FILE);
}

}  // namespace

void before_indexing(Connector& c, void* object, Location location) noexcept {
  if (location->type != H5VL_OBJECT_BY_IDX) return;
  const H5VL_loc_by_idx_t& link = location->loc_data.loc_by_idx;
  if (link.n == 0) before_listing(c, object, location, host::LinkOrder{link.idx_type, link.order});
}

std::shared_ptr<dataset::Visit> before_listing(Connector& c, void* object, Location location,
                                               std::optional<host::LinkOrder> order, bool measures_indexes) noexcept {
  std::shared_ptr<dataset::Visit> visit;
  if (!names_itself(location)) return visit;
  c.attempt([&](dataset::Context& context) {
    visit = c.groups.before_listing(context, context.object(object, location->obj_type), order, measures_indexes);
  });
  return visit;
}

herr_t group_get(Connector& c, void* object, H5VL_group_get_args_t* args, hid_t dxpl, void** request) {
  if (args->op_type == H5VL_GROUP_GET_INFO && args->args.get_info.loc_params.type != H5VL_OBJECT_BY_IDX)
    before_listing(c, object, &args->args.get_info.loc_params, std::nullopt);
  return c.native().group_cls.get(object, args, dxpl, request);
}

void* group_open(Connector& c, void* object, Location location, const char* name, hid_t gapl, hid_t dxpl,
                 void** request) {
  void* group = c.native().group_cls.open(object, location, name, gapl, dxpl, request);
  note_opened(c, group, H5I_GROUP);
  return group;
}

herr_t link_get(Connector& c, void* object, Location location, H5VL_link_get_args_t* args, hid_t dxpl, void** request) {
  before_indexing(c, object, location);
  return c.native().link_cls.get(object, location, args, dxpl, request);
}

}  // namespace h5jet::vol
