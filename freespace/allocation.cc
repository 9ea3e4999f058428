// The members of Manager that hand space out or give it up.
#include <utility>

#include "freespace/manager.h"

namespace h5jet::freespace {
namespace {

// A section can be misaligned and a class can refuse, but a search must stay short.
constexpr int kMostProbes = 16;

}  // namespace

std::uint64_t Manager::allocate(Request request, std::uint64_t& end) {
  // A hole at the end is used last, however well it fits, so that the file can get shorter.
  end = shrink(end, false);
  request.file_size = end;
  const std::optional<std::uint64_t> offset = take_any(request, &end);
  return offset ? *offset : extend(request, end);
}

std::optional<std::uint64_t> Manager::reuse(Request request, std::uint64_t end) {
  request.file_size = end;
  return take_any(request, nullptr);
}

// With `end`, a class may reserve space at the end of the file.
std::optional<std::uint64_t> Manager::take_any(const Request& request, std::uint64_t* end) {
  std::optional<Taken> taken = take_reserved(request, end);
  if (!taken) taken = take(request, 0, classes_.size());
  if (!taken) return std::nullopt;
  classes_[taken->from]->tally().reused_bytes += request.size;
  return taken->offset;
}

std::optional<Manager::Taken> Manager::take_reserved(const Request& request, std::uint64_t* end) {
  for (Rank rank = 0; rank < classes_.size(); ++rank) {
    Request reserve = request;
    reserve.size = classes_[rank]->reserve(request);
    if (reserve.size == 0) continue;
    if (const auto taken = take(request, rank, rank + 1)) return taken;

    const std::optional<Taken> found = take(reserve, 0, classes_.size());
    if (!found && end == nullptr) return std::nullopt;
    const Range range{found ? found->offset : extend(reserve, *end), reserve.size};
    const std::optional<Section> section = classes_[rank]->add(range, &request);
    if (section) index_.insert(*section);
    const Range claimed = section ? section->range : Range{range.offset, 0};
    offer(Range::between(range.offset, claimed.offset));
    offer(Range::between(claimed.end(), range.end()));
    return take(request, rank, rank + 1);
  }
  return std::nullopt;
}

// Best fit among the classes of ranks [first, last). Among equals the lowest wins, so that the file's end empties.
std::optional<Manager::Taken> Manager::take(const Request& request, Rank first, Rank last) {
  const auto order = [](Range range) { return std::pair(range.size, range.offset); };
  const std::uint64_t sure_fit = request.size + request.alignment - 1;
  Range least{0, request.size};
  for (int probe = 0; probe < kMostProbes; ++probe) {
    if (probe == kMostProbes / 2 && least.size < sure_fit) least = {0, sure_fit};
    std::optional<Range> best;
    Taken taken{};
    for (Rank rank = first; rank < last; ++rank) {
      const std::optional<Range> range = index_.smallest(classes_[rank]->type(), least);
      if (!range || (best && order(*best) < order(*range))) continue;
      best = range;
      taken.from = rank;
    }
    if (!best) break;
    if (split(*best, request, taken.offset)) return taken;
    least = {best->offset + 1, best->size};
  }
  return std::nullopt;
}

bool Manager::split(Range range, const Request& request, std::uint64_t& offset) {
  Section section = index_.extract(range.offset);
  const std::optional<std::uint64_t> place = class_of(section).split(section, request);
  if (!place) {
    index_.insert(section);
    return false;
  }
  offset = *place;
  Range smaller = Range::between(range.offset, offset);
  section.range = Range::between(offset + request.size, range.end());
  if (smaller.size > section.range.size) std::swap(smaller, section.range);
  keep_if_valid(section);
  offer(smaller);
  return true;
}

std::uint64_t Manager::extend(const Request& request, std::uint64_t& end) {
  end = shrink(end, false);
  const std::uint64_t offset = round_up(end, request.alignment);
  offer(Range::between(end, offset));
  end = offset + request.size;
  return offset;
}

std::uint64_t Manager::shrink(std::uint64_t end, bool closing) {
  for (;;) {
    const std::optional<Section> last = index_.around(end).before;
    if (!last || last->range.end() != end) return end;
    Section section = index_.extract(last->range.offset);
    const CheckedClass& owner = class_of(section);
    const std::uint64_t kept = owner.shrink(section, closing);
    (closing ? owner.tally().trimmed_bytes : owner.tally().reused_bytes) += section.range.size - kept;
    section.range.size = kept;
    end = section.range.end();
    keep_if_valid(section);
    if (kept != 0) return end;
  }
}

}  // namespace h5jet::freespace
