#include "connector/describe/type_probe.h"

#include <cstdint>
#include <utility>

namespace h5jet::describe {
namespace {

constexpr std::uint32_t kSourceSeed = 1;
constexpr std::uint32_t kTargetSeed = 2;

std::vector<std::byte> pattern(std::size_t size, std::uint32_t seed) {
  std::vector<std::byte> bytes(size);
  for (std::size_t i = 0; i < size; ++i) {
    const std::uint32_t mixed = (static_cast<std::uint32_t>(i) * 2 + seed) * 0x9e3779b1U;
    bytes[i] = static_cast<std::byte>(((mixed ^ mixed >> 15) * 0x85ebca6bU) >> 24);
  }
  return bytes;
}

}  // namespace

std::optional<Probe> Probe::run(const host::Api& h5, hid_t source, hid_t target, std::vector<std::byte> elements) {
  Probe probe;
  probe.count_ = elements.size() / h5.H5Tget_size(source);
  std::vector<std::byte> background = pattern(probe.count_ * h5.H5Tget_size(target), kTargetSeed);
  probe.result_ = elements;
  // HDF5 converts in place, and a member that grows can need room beyond both the source and the target.
  probe.result_.resize(elements.size() + background.size());
  if (h5.H5Tconvert(source, target, probe.count_, probe.result_.data(), background.data(), H5P_DEFAULT) < 0) {
    return std::nullopt;
  }
  probe.result_.resize(background.size());
  probe.elements_ = std::move(elements);
  return probe;
}

std::optional<Probe> Probe::run_on_pattern(const host::Api& h5, hid_t source, hid_t target) {
  return run(h5, source, target, pattern(2 * h5.H5Tget_size(source), kSourceSeed));
}

bool Probe::agrees_with(const record::Conversion& conversion) const {
  std::vector<std::byte> ours = pattern(result_.size(), kTargetSeed);
  conversion.apply(elements_.data(), conversion.source_size(), ours.data(), conversion.target_size(), count_);
  return ours == result_;
}

}  // namespace h5jet::describe
