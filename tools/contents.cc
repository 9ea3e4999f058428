#include "tools/contents.h"

#include <deque>
#include <set>
#include <stdexcept>
#include <utility>

#include "connector/host/errors.h"
#include "tools/paths.h"

namespace h5jet::tools {
namespace {

// A soft or external link.
struct Link {
  std::string path;
  std::string target;
};

using Identity = std::pair<std::string, std::string>;  // an object's file and token

Identity identity_of(const std::string& file, const H5O_info2_t& info) {
  return {file, std::string(reinterpret_cast<const char*>(&info.token), sizeof info.token)};
}

std::string target_of(const Library& h5, hid_t group, const char* name, const H5L_info2_t& info) {
  std::string value(info.u.val_size + 2, '\0');  // the nulls end both names of an external link, even a damaged one
  if (h5.H5Lget_val(group, name, value.data(), info.u.val_size, H5P_DEFAULT) < 0) return "";
  if (info.type == H5L_TYPE_SOFT) return value.substr(0, value.find('\0'));
  const char* file = nullptr;
  const char* object = nullptr;
  if (h5.H5Lunpack_elink_val(value.data(), info.u.val_size, nullptr, &file, &object) < 0) return "";
  return std::string(file) + ':' + object;
}

// The links in a group and in all the groups below it, with paths that start at that group.
std::vector<Link> links_below(const Library& h5, hid_t group) {
  struct Found {
    const Library& h5;
    std::vector<Link> links;
  } found{.h5 = h5, .links = {}};
  const H5L_iterate2_t add = [](hid_t start, const char* name, const H5L_info2_t* info, void* data) -> herr_t {
    auto& [library, links] = *static_cast<Found*>(data);
    if (info->type != H5L_TYPE_HARD)
      links.push_back({.path = std::string("/") + name, .target = target_of(library, start, name, *info)});
    return 0;
  };
  h5.check(h5.H5Lvisit2(group, H5_INDEX_NAME, H5_ITER_INC, add, &found), "the file is damaged");
  return std::move(found.links);
}

class LinkWalk {
 public:
  LinkWalk(const Library& h5, hid_t file) : h5_(h5), file_(file) {}

  Contents run() && {
    add_group(file_, "");
    for (; !waiting_.empty(); waiting_.pop_front()) follow(waiting_.front());
    return std::move(contents_);
  }

 private:
  // HDF5's own number for a file changes whenever a link opens it again, so files go by their canonical paths.
  [[nodiscard]] std::string file_of(hid_t object) const { return resolved(h5_.file_name(object)); }

  bool is_new(const std::string& file, const H5O_info2_t& info) { return seen_.insert(identity_of(file, info)).second; }

  void add_group(hid_t group, const std::string& path) {
    const std::string file = file_of(group);
    std::set<std::string> new_groups;
    for (const Object& object : h5_.objects(group)) {
      if (!is_new(file, object.info)) continue;
      if (object.info.type == H5O_TYPE_DATASET) contents_.datasets.push_back(path + object.path);
      if (object.info.type == H5O_TYPE_GROUP) new_groups.insert(object.path == "/" ? "" : object.path);
    }
    // The links of a group that was seen before have been followed, and following them again would go in circles.
    for (const Link& link : links_below(h5_, group)) {
      if (new_groups.contains(link.path.substr(0, link.path.rfind('/'))))
        waiting_.push_back({.path = path + link.path, .target = link.target});
    }
  }

  void follow(const Link& link) {
    const auto add_broken = [&](const char* cause) {
      contents_.broken_links.push_back({.path = link.path, .target = link.target, .cause = cause});
    };
    const host::Id object(h5_, h5_.H5Oopen(file_, link.path.c_str(), H5P_DEFAULT));
    H5O_info2_t info{};
    if (!object || h5_.H5Oget_info3(object.get(), &info, H5O_INFO_BASIC) < 0) {
      add_broken(host::innermost_error(h5_));
      return;
    }
    try {
      const std::string file = file_of(object.get());
      if (info.type == H5O_TYPE_DATASET && is_new(file, info)) contents_.datasets.push_back(link.path);
      if (info.type == H5O_TYPE_GROUP && !seen_.contains(identity_of(file, info))) add_group(object.get(), link.path);
    } catch (const std::runtime_error& error) {
      add_broken(error.what());
    }
  }

  const Library& h5_;
  hid_t file_;
  std::set<Identity> seen_;
  std::deque<Link> waiting_;
  Contents contents_;
};

}  // namespace

Contents list_contents(const Library& h5, hid_t file) { return LinkWalk(h5, file).run(); }

}  // namespace h5jet::tools
