#include "freespace/section_index.h"

#include <parallel_hashmap/btree.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <utility>
#include <vector>

namespace h5jet::freespace {
namespace {

struct Entry {
  std::uint64_t size;
  std::uint64_t state;
  std::uint32_t type;
  std::uint32_t slot;  // in `Trees::unsized`, for as long as that slot names this section
};

// A range in the order of size and then offset.
__extension__ using SizeKey = unsigned __int128;
SizeKey key_of(Range range) { return (SizeKey{range.size} << 64U) | range.offset; }
Range range_in(SizeKey key) { return {static_cast<std::uint64_t>(key), static_cast<std::uint64_t>(key >> 64U)}; }

// B-trees, because with a million sections the time goes to cache misses, one for each level of a tree.
using ByOffset = phmap::btree_map<std::uint64_t, Entry, std::less<std::uint64_t>>;
using BySize = phmap::btree_set<SizeKey, std::less<SizeKey>>;

struct Unsized {
  Range range;  // empty once the section is gone
  std::uint32_t type;
};

Section section_of(const std::pair<const std::uint64_t, Entry>& item) {
  return {{item.first, item.second.size}, item.second.state, item.second.type};
}

}  // namespace

struct SectionIndex::Trees {
  ByOffset by_offset;
  std::map<std::uint32_t, BySize> by_type;
  // Sections come in bulk, at open and close, and often no search by size follows. So they wait here for one.
  std::vector<Unsized> unsized;
};

SectionIndex::SectionIndex() : trees_(std::make_unique<Trees>()) {}
SectionIndex::~SectionIndex() = default;

void SectionIndex::insert(const Section& section) {
  if (trees_->unsized.size() == UINT32_MAX) index_by_size();
  const auto slot = static_cast<std::uint32_t>(trees_->unsized.size());
  trees_->unsized.push_back({section.range, section.type});
  trees_->by_offset.insert({section.range.offset, {section.range.size, section.state, section.type, slot}});
}

// In order, so that each node is fetched once.
void SectionIndex::index_by_size() {
  std::ranges::sort(trees_->unsized, {}, [](const Unsized& each) { return key_of(each.range); });
  for (const auto& [range, type] : trees_->unsized) {
    if (!range.empty()) trees_->by_type[type].insert(key_of(range));
  }
  trees_->unsized.clear();
}

Section SectionIndex::extract(std::uint64_t offset) {
  const auto found = trees_->by_offset.find(offset);
  const Section section = section_of(*found);
  const std::uint32_t slot = found->second.slot;
  trees_->by_offset.erase(found);
  if (slot < trees_->unsized.size() && trees_->unsized[slot].range == section.range) {
    trees_->unsized[slot].range = {};
  } else {
    trees_->by_type[section.type].erase(key_of(section.range));
  }
  return section;
}

SectionIndex::Neighbours SectionIndex::around(std::uint64_t offset) const {
  Neighbours neighbours;
  const auto after = trees_->by_offset.lower_bound(offset);
  if (after != trees_->by_offset.begin()) neighbours.before = section_of(*std::prev(after));
  if (after != trees_->by_offset.end()) neighbours.after = section_of(*after);
  return neighbours;
}

std::optional<Range> SectionIndex::smallest(std::uint32_t type, Range least) {
  if (!trees_->unsized.empty()) index_by_size();
  const auto sizes = trees_->by_type.find(type);
  if (sizes == trees_->by_type.end()) return std::nullopt;
  const auto found = sizes->second.lower_bound(key_of(least));
  return found == sizes->second.end() ? std::nullopt : std::optional(range_in(*found));
}

void SectionIndex::for_each(const std::function<void(const Section&)>& visit) const {
  for (const auto& item : trees_->by_offset) visit(section_of(item));
}

}  // namespace h5jet::freespace
