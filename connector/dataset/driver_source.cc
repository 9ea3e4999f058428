#include "connector/dataset/driver_source.h"

#include <algorithm>
#include <array>

#include "connector/host/errors.h"
#include "engine/storage/descriptor_source.h"

namespace h5jet::dataset {

bool DriverSource::suits(const Context& context, const describe::File& file) {
  return file.driver == describe::Driver::kOther && context.h5().read_block != nullptr;
}

// h5py ignores the count that a file object's `readinto` returns, and one may give less for a large request than it
// would for each chunk. A mark at the end of the buffer shows that.
bool DriverSource::read(std::uint64_t offset, Bytes buffer) noexcept {
  constexpr auto kMark = std::to_array<std::uint8_t>({0x9e, 0x37, 0x79, 0xb9, 0x7f, 0x4a, 0x7c, 0x15});
  if (dataset_.handles.empty()) return false;
  const host::NativeFile file = context_.native(dataset_.handles.front()).file();
  if (!user_block_) {
    const host::ErrorStackGuard error_guard(context_.h5());
    user_block_ = file.user_block();
  }
  if (!user_block_ || offset < *user_block_) return false;

  const Bytes tail = buffer.last(std::min(buffer.size(), kMark.size()));
  const ConstBytes mark = std::as_bytes(std::span(kMark)).first(tail.size());
  std::ranges::copy(mark, tail.begin());
  count(Counter::requests);
  count(Counter::bytes_fetched, buffer.size());
  if (!file.read_raw_data(offset - *user_block_, buffer)) {
    dataset_.file->refuses_merged_reads = dataset_.file->has_driver_error = true;
    return false;
  }
  const bool is_whole = !std::ranges::equal(tail, mark);
  if (!is_whole) dataset_.file->refuses_merged_reads = true;
  return is_whole;
}

std::shared_ptr<engine::ByteSource> make_source(Context& context, const catalog::Dataset& dataset) {
  const catalog::File& file = *dataset.file;
  if (DriverSource::suits(context, *file.description)) return std::make_shared<DriverSource>(context, dataset);
  return std::make_shared<engine::DescriptorSource>(file.description->descriptor, file.speed);
}

}  // namespace h5jet::dataset
