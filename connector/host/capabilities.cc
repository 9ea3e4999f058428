#include "connector/host/capabilities.h"

#include <limits>

#include "connector/host/errors.h"

namespace h5jet::host {
namespace {

constexpr Version kFirstAbsoluteAddresses{1, 14, 4};
constexpr Version kFirstWrappingAttributeClose{1, 14, 5};
constexpr Version kSecondMajor{2, 0, 0};
constexpr Version kFirstKnownFileSearch{1, 14, 6};  // earlier ones may have another H5F_prefix_open_file
constexpr Version kFirstUntested{2, 3, 0};

}  // namespace

Version library_version(const Api& h5) noexcept {
  const ErrorStackGuard error_guard(h5);
  Version version;
  auto& [major, minor, release] = version;
  if (h5.H5get_libversion(&major, &minor, &release) < 0) return {std::numeric_limits<unsigned>::max(), 0, 0};
  return version;
}

bool is_tested(const Version& version) noexcept { return version >= kOldestServed && version < kFirstUntested; }

Capabilities decide_capabilities(const Api& h5, const Version& version) noexcept {
  const bool trusted = is_tested(version) && h5.has(Feature::kCore);
  const bool writes = trusted && h5.has(Feature::kWrites);
  const bool private_structures = trusted && h5.inner.has_value();
  return {
      .self_check = trusted ? SelfCheck::kNotNeeded : SelfCheck::kDue,
      .writable_files = trusted,
      .writes = writes,
      .reclaim = writes && h5.has(Feature::kReclaim),
      .absolute_chunk_addresses = version >= kFirstAbsoluteAddresses,
      .wide_direct_write_size = version >= kSecondMajor,
      .thread_safe = h5.try_lock != nullptr,
      .indexes_mappings = version >= kSecondMajor,
      .wraps_in_attribute_close = version >= kFirstWrappingAttributeClose,
      .known_error_texts = trusted,
      .private_structures = private_structures,
      .vol_id_is_connector = version >= kSecondMajor,
      .dcpl_lacks_layout = h5.flush_layout_to_dcpl != nullptr,
      .can_hold_vol_objects = private_structures && h5.hold_vol_object != nullptr,
      .opens_source_files = version >= kFirstKnownFileSearch && h5.search_for_file != nullptr,
  };
}

}  // namespace h5jet::host
