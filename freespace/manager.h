// The free sections of one file. The manager knows them only through their classes.
//
// Whatever a class answers, the sections are disjoint and hold only bytes that were released and not handed out since.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "freespace/checked_class.h"
#include "freespace/ledger.h"
#include "freespace/section_index.h"

namespace h5jet::freespace {

// Tables with distinct types and names, in the order in which they are offered a range.
using ClassList = std::span<const h5jet_section_class* const>;

class Manager {
 public:
  Manager(ClassList classes, std::uint64_t block_size);
  ~Manager();

  [[nodiscard]] std::uint64_t end_of_sections() const;

  // Makes a range free; bytes that no class wants are lost. False, and no change, if part of it is free already.
  [[nodiscard]] bool release(Range range);

  // The offset of the request's bytes: in a section, else at the file's `end`, which may move either way.
  std::uint64_t allocate(Request request, std::uint64_t& end);

  // The same, but only if a section has room.
  std::optional<std::uint64_t> reuse(Request request, std::uint64_t end);

  // Drops the sections at the file's end as far as their classes agree, and returns the new end.
  std::uint64_t shrink(std::uint64_t end, bool closing);

  [[nodiscard]] std::vector<SectionGroup> serialize() const;

  // Fills an empty manager from disjoint sections. Those of a class that is missing are offered to the others.
  void deserialize(std::span<const SectionGroup> groups);

  // In the order of their offsets.
  void for_each(const std::function<void(const Section&, const CheckedClass&)>& visit) const;

 private:
  using Rank = std::size_t;  // a place in classes_
  struct Taken {
    std::uint64_t offset;
    Rank from;
  };

  [[nodiscard]] Rank rank_of(std::uint32_t type) const;
  [[nodiscard]] const CheckedClass& class_of(const Section& section) const { return *classes_[rank_of(section.type)]; }

  void offer(Range range);
  void settle(Section section);
  bool join(Section& section, const Section& neighbour);
  void promote(Section& section);
  void keep_if_valid(const Section& section);

  std::optional<Taken> take(const Request& request, Rank first, Rank last);
  std::optional<Taken> take_reserved(const Request& request, std::uint64_t* end);
  std::optional<std::uint64_t> take_any(const Request& request, std::uint64_t* end);
  bool split(Range range, const Request& request, std::uint64_t& offset);
  std::uint64_t extend(const Request& request, std::uint64_t& end);

  std::vector<std::unique_ptr<CheckedClass>> classes_;
  SectionIndex index_;
};

}  // namespace h5jet::freespace
