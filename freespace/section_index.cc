#include "freespace/section_index.h"

#include <parallel_hashmap/btree.h>

#include <iterator>
#include <map>
#include <utility>

namespace h5jet::freespace {
namespace {

struct Entry {
  std::uint64_t size;
  std::uint64_t state;
  std::uint32_t type;
};

struct BySize {
  bool operator()(Range a, Range b) const noexcept {
    return a.size < b.size || (a.size == b.size && a.offset < b.offset);
  }
};

Section section_of(const std::pair<const std::uint64_t, Entry>& item) {
  return {{item.first, item.second.size}, item.second.state, item.second.type};
}

}  // namespace

// B-trees, because among a million sections the time goes to cache misses.
struct SectionIndex::Trees {
  phmap::btree_map<std::uint64_t, Entry> by_offset;
  std::map<std::uint32_t, phmap::btree_set<Range, BySize>> by_type;
};

SectionIndex::SectionIndex() : trees_(std::make_unique<Trees>()) {}
SectionIndex::~SectionIndex() = default;

std::size_t SectionIndex::size() const noexcept { return trees_->by_offset.size(); }

void SectionIndex::insert(const Section& section) {
  trees_->by_offset.insert({section.range.offset, {section.range.size, section.state, section.type}});
  trees_->by_type[section.type].insert(section.range);
}

Section SectionIndex::extract(std::uint64_t offset) {
  const auto found = trees_->by_offset.find(offset);
  const Section section = section_of(*found);
  trees_->by_offset.erase(found);
  trees_->by_type[section.type].erase(section.range);
  return section;
}

SectionIndex::Neighbours SectionIndex::around(std::uint64_t offset) const {
  Neighbours neighbours;
  const auto after = trees_->by_offset.lower_bound(offset);
  if (after != trees_->by_offset.begin()) neighbours.before = section_of(*std::prev(after));
  if (after != trees_->by_offset.end()) neighbours.after = section_of(*after);
  return neighbours;
}

std::optional<Range> SectionIndex::smallest(std::uint32_t type, Range least) const {
  const auto sizes = trees_->by_type.find(type);
  if (sizes == trees_->by_type.end()) return std::nullopt;
  const auto found = sizes->second.lower_bound(least);
  return found == sizes->second.end() ? std::nullopt : std::optional(*found);
}

void SectionIndex::for_each(const std::function<void(const Section&)>& visit) const {
  for (const auto& item : trees_->by_offset) visit(section_of(item));
}

}  // namespace h5jet::freespace
