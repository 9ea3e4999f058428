// The only caller of a class's table. It supplies the defaults, and lets no callback move a section's bounds.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/bytes.h"
#include "base/space_stats.h"
#include "freespace/range.h"
#include "h5jet/section_class.h"

namespace h5jet::freespace {

using Request = h5jet_request;

struct Section {
  Range range;
  std::uint64_t state = 0;
  std::uint32_t type = 0;
};

bool is_class_name(std::string_view name) noexcept;

// One class, as one file uses it.
class CheckedClass {
 public:
  CheckedClass(const h5jet_section_class& table, std::uint64_t block_size);
  CheckedClass(const CheckedClass&) = delete;
  CheckedClass& operator=(const CheckedClass&) = delete;
  ~CheckedClass();

  // If not, no other member may be called.
  [[nodiscard]] bool started() const noexcept { return started_; }

  [[nodiscard]] std::uint32_t type() const noexcept { return table_.type; }
  [[nodiscard]] std::string_view name() const noexcept { return table_.name; }
  [[nodiscard]] std::uint32_t serial_size() const noexcept { return table_.serial_size; }
  [[nodiscard]] bool punches() const noexcept { return (table_.flags & H5JET_CLASS_PUNCH) != 0; }
  [[nodiscard]] ClassTally& tally() const noexcept { return tally_; }

  // A section inside `range` and not empty, if the class wants one.
  [[nodiscard]] std::optional<Section> add(Range range, const Request* reserved_for) const;
  void free(const Section& section) const;
  [[nodiscard]] bool valid(const Section& section) const;

  void serialize(const Section& section, Bytes bytes) const;
  [[nodiscard]] std::optional<Section> deserialize(Range range, ConstBytes bytes) const;

  [[nodiscard]] h5jet_merge_answer can_merge(const Section& section, const Section& neighbour) const;
  void merge(Section& section, const Section& absorbed) const;

  // How many bytes of a section at the file's end are to be kept.
  [[nodiscard]] std::uint64_t shrink(Section& section, bool closing) const;

  // 0, or a size that can hold the request.
  [[nodiscard]] std::uint64_t reserve(const Request& request) const;

  // An aligned offset at which the request lies inside the section. Only the state changes.
  [[nodiscard]] std::optional<std::uint64_t> split(Section& section, const Request& request) const;

  [[nodiscard]] std::string debug(const Section& section) const;

 private:
  // Takes the state from a callback's copy, and counts a fault if the bounds moved.
  void take_state(const h5jet_section& copy, Section& section) const;

  h5jet_section_class table_;
  ClassTally& tally_;
  bool started_ = false;
};

}  // namespace h5jet::freespace
