// How ranges become sections, and how sections merge and reach the ledger. allocation.cc hands them out.
#include "freespace/manager.h"

#include <algorithm>
#include <utility>

namespace h5jet::freespace {
namespace {

// Bounds the work that a class can cause by taking a sliver of every range.
constexpr int kMostOffers = 64;

}  // namespace

Manager::Manager(ClassList classes, std::uint64_t block_size) {
  for (const h5jet_section_class* table : classes) {
    auto checked = std::make_unique<CheckedClass>(*table, block_size);
    if (checked->started()) classes_.push_back(std::move(checked));
  }
}

Manager::~Manager() {
  index_.for_each([this](const Section& section) { class_of(section).free(section); });
}

Manager::Rank Manager::rank_of(std::uint32_t type) const {
  return std::ranges::find(classes_, type, &CheckedClass::type) - classes_.begin();
}

std::uint64_t Manager::end_of_sections() const {
  return index_.around(UINT64_MAX).before.value_or(Section{}).range.end();
}

void Manager::for_each(const std::function<void(const Section&, const CheckedClass&)>& visit) const {
  index_.for_each([&](const Section& section) { visit(section, class_of(section)); });
}

bool Manager::release(Range range) {
  if (range.empty()) return true;
  if (!Range{0, kLargestOffset}.contains(range)) return false;
  const std::optional<Section> last = index_.around(range.end()).before;
  if (last && last->range.end() > range.offset) return false;
  offer(range);
  return true;
}

void Manager::offer(Range range) {
  std::vector<Range> waiting;
  for (int offers = 0; !range.empty() && offers < kMostOffers; ++offers) {
    for (const auto& candidate : classes_) {
      const std::optional<Section> section = candidate->add(range, nullptr);
      if (!section) continue;
      for (const Range rest :
           {Range::between(range.offset, section->range.offset), Range::between(section->range.end(), range.end())}) {
        if (!rest.empty()) waiting.push_back(rest);
      }
      settle(*section);
      break;
    }
    if (waiting.empty()) return;
    range = waiting.back();
    waiting.pop_back();
  }
}

// Merges a new section with those that it touches, and indexes it. Each turn of the loop uses up one section.
void Manager::settle(Section section) {
  for (;;) {
    const auto [before, after] = index_.around(section.range.offset);
    const bool joined = (before && before->range.end() == section.range.offset && join(section, *before)) ||
                        (after && after->range.offset == section.range.end() && join(section, *after));
    if (!joined) break;
    promote(section);
  }
  index_.insert(section);
}

bool Manager::join(Section& section, const Section& neighbour) {
  const h5jet_merge_answer own = class_of(section).can_merge(section, neighbour);
  const h5jet_merge_answer other = class_of(neighbour).can_merge(neighbour, section);
  if (own == H5JET_MERGE_NEVER || other == H5JET_MERGE_NEVER) return false;
  if (own != H5JET_MERGE_ABSORB && other != H5JET_MERGE_ABSORB) return false;
  Section absorbed = index_.extract(neighbour.range.offset);
  if (own != H5JET_MERGE_ABSORB || (other == H5JET_MERGE_ABSORB && rank_of(neighbour.type) <= rank_of(section.type))) {
    std::swap(section, absorbed);
  }
  class_of(section).merge(section, absorbed);
  class_of(absorbed).free(absorbed);
  return true;
}

// A section that has grown may now suit a class that is listed earlier, or no longer suit its own.
void Manager::promote(Section& section) {
  const Rank own = rank_of(section.type);
  const Rank last = classes_[own]->valid(section) ? own : classes_.size();
  for (Rank rank = 0; rank < last; ++rank) {
    const std::optional<Section> claimed = classes_[rank]->add(section.range, nullptr);
    if (!claimed) continue;
    if (claimed->range == section.range) {
      classes_[own]->free(std::exchange(section, *claimed));
      return;
    }
    classes_[rank]->free(*claimed);
  }
}

void Manager::keep_if_valid(const Section& section) {
  if (!section.range.empty() && class_of(section).valid(section)) {
    index_.insert(section);
    return;
  }
  class_of(section).free(section);
  offer(section.range);
}

std::vector<SectionGroup> Manager::serialize() const {
  std::vector<SectionGroup> groups;
  groups.reserve(classes_.size());
  for (const auto& each : classes_) groups.push_back({each->type(), std::string(each->name()), each->serial_size()});
  for_each([&](const Section& section, const CheckedClass& owner) {
    SectionGroup& group = groups[rank_of(section.type)];
    group.ranges.push_back(section.range);
    group.states.resize(group.states.size() + group.serial_size);
    owner.serialize(section, Bytes(group.states).last(group.serial_size));
  });
  std::erase_if(groups, [](const SectionGroup& group) { return group.ranges.empty(); });
  return groups;
}

void Manager::deserialize(std::span<const SectionGroup> groups) {
  for (const SectionGroup& group : groups) {
    const Rank rank = rank_of(group.type);
    const CheckedClass* owner =
        rank < classes_.size() && classes_[rank]->name() == group.name ? classes_[rank].get() : nullptr;
    for (std::size_t i = 0; i < group.ranges.size(); ++i) {
      if (const auto section = owner != nullptr ? owner->deserialize(group.ranges[i], group.state(i)) : std::nullopt) {
        keep_if_valid(*section);
      } else {
        offer(group.ranges[i]);
      }
    }
  }
}

}  // namespace h5jet::freespace
