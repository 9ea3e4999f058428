#include "connector/host/filter_table.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <new>

#include "connector/host/errors.h"

namespace h5jet::host {

RegisteredFilter::Output RegisteredFilter::encode(std::span<const unsigned> parameters, ConstBytes chunk) const {
  return run(H5Z_FLAG_OPTIONAL, parameters, chunk);
}

RegisteredFilter::Output RegisteredFilter::decode(std::span<const unsigned> parameters, ConstBytes stored) const {
  return run(H5Z_FLAG_OPTIONAL | H5Z_FLAG_REVERSE, parameters, stored);
}

RegisteredFilter::Output RegisteredFilter::run(unsigned flags, std::span<const unsigned> parameters,
                                               ConstBytes input) const {
  // A filter that expects more parameters, and does not count them, finds zeros.
  constexpr std::size_t kSpareParameters = 64;
  std::vector<unsigned> values(parameters.size() + kSpareParameters);
  std::ranges::copy(parameters, values.begin());

  // The filter may free this buffer and give another.
  std::size_t capacity = input.size();
  void* buffer = h5_->H5allocate_memory(capacity, false);
  if (buffer == nullptr) throw std::bad_alloc();
  std::memcpy(buffer, input.data(), input.size());
  const std::size_t size = entry_.filter(flags, parameters.size(), values.data(), input.size(), &capacity, &buffer);
  const std::unique_ptr<void, decltype(&::H5free_memory)> owner(buffer, h5_->H5free_memory);
  if (size == 0 || buffer == nullptr) return std::nullopt;
  const auto* bytes = static_cast<const std::byte*>(buffer);
  return std::vector(bytes, bytes + size);
}

// H5Z_find(id) became H5Z_find(try, id, &entry) between 1.14.4 and 1.14.6. To tell which this is, call it the new way
// for the shuffle filter, which every build has. The old one takes `try` for deflate's id, and never sets `entry`.
FilterTable::FilterTable(const Api& h5) : h5_(h5) {
  if (!is_readable()) return;
  const ErrorStackGuard error_guard(h5);
  returns_entry_ = look_up(H5Z_FILTER_SHUFFLE) == nullptr;
}

std::optional<RegisteredFilter> FilterTable::find(unsigned id) const {
  const auto filter = static_cast<H5Z_filter_t>(id);
  const H5Z_class2_t* entry = look_up(filter);
  if (entry == nullptr) {
    const ErrorStackGuard error_guard(h5_);
    if (h5_.H5Zfilter_avail(filter) > 0) entry = look_up(filter);
  }
  if (entry == nullptr) return std::nullopt;
  return RegisteredFilter(h5_, *entry);
}

const H5Z_class2_t* FilterTable::look_up(H5Z_filter_t id) const {
  void (*const find_filter)() = h5_.find_filter;
  H5Z_class2_t* entry = nullptr;
  if (returns_entry_) {
    entry = reinterpret_cast<H5Z_class2_t* (*)(H5Z_filter_t)>(find_filter)(id);
    if (entry == nullptr) h5_.H5Eclear2(H5E_DEFAULT);
  } else {
    constexpr bool kMayBeAbsent = true;
    reinterpret_cast<herr_t (*)(bool, H5Z_filter_t, H5Z_class2_t**)>(find_filter)(kMayBeAbsent, id, &entry);
  }
  return entry;
}

}  // namespace h5jet::host
