#include "codec/pipeline.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <ranges>
#include <utility>

#include "codec/fletcher32.h"
#include "codec/registry.h"

namespace h5jet::codec {
namespace {

constexpr std::size_t kMaxFilters = 32;  // the bits of a mask

Digest identify(const std::vector<FilterSpec>& filters, std::size_t chunk_bytes) {
  std::vector<std::uint64_t> words{chunk_bytes};
  for (const FilterSpec& spec : filters) {
    words.push_back(spec.id);
    words.push_back(spec.parameters.size());
    words.insert(words.end(), spec.parameters.begin(), spec.parameters.end());
  }
  return hash(std::as_bytes(std::span(words)));
}

}  // namespace

Pipeline::Pipeline(std::vector<FilterSpec> filters, std::size_t chunk_bytes)
    : filters_(std::move(filters)),
      chunk_bytes_(chunk_bytes),
      max_encoded_bytes_(chunk_bytes),
      can_decode_(chunk_bytes > 0 && filters_.size() <= kMaxFilters),
      identity_(identify(filters_, chunk_bytes)) {
  for (std::size_t i = 0; i < filters_.size() && can_decode_; ++i) can_decode_ = add_stage(filters_[i], 1U << i);
  if (can_decode_) plan_memory();
}

bool Pipeline::add_stage(const FilterSpec& spec, std::uint32_t mask_bit) {
  Stage stage{.id = spec.id, .mask_bit = mask_bit, .plain_bytes = max_encoded_bytes_};
  if (spec.id == kFletcher32Id) {
    max_encoded_bytes_ += kFletcher32Bytes;
  } else {
    auto filter = make_filter(spec.id, spec.parameters);
    if (!filter) return false;
    if (spec.id == kShuffleId && parameter_or(spec.parameters, 0, 0) == 1) return true;
    if (!stages_.empty() && stages_.back().id == kShuffleId) filter->expect_shuffled_input();
    stage.filter = std::move(filter);
    max_encoded_bytes_ = stage.filter->max_encoded_bytes(stage.plain_bytes);
    can_encode_ = can_encode_ && stage.filter->can_encode(stage.plain_bytes);
    if (spec.mandatory && stage.filter->gives_up_on_noise()) can_encode_ = false;
    if (!is_built_in(spec.id)) trials_.push_back({.id = spec.id, .parameters = stage.filter->trial_parameters()});
  }
  stages_.push_back(std::move(stage));
  return true;
}

void Pipeline::plan_memory() {
  for (const Stage& stage : stages_) {
    if (!stage.filter) continue;
    buffer_bytes_ = divide_up(stage.plain_bytes, kCacheLine) * kCacheLine;
    const auto count = [&stage](Memory& memory, Direction direction) {
      memory.work_bytes = std::max(memory.work_bytes, stage.filter->work_bytes(stage.plain_bytes, direction));
      memory.context_bytes += stage.filter->context_bytes(stage.plain_bytes, direction);
    };
    count(decoding_, Direction::kDecode);
    if (can_encode_) count(encoding_, Direction::kEncode);
  }
}

// Each filter after the first needs an intermediate buffer for its input. So does one after a leading fletcher32,
// because the caller's chunk has no room for the checksum.
std::size_t Pipeline::intermediates(std::uint32_t mask) const noexcept {
  std::size_t count = 0;
  bool first = true;
  for (const Stage& stage : stages_) {
    if ((mask & stage.mask_bit) != 0) continue;
    if (!std::exchange(first, false) && stage.filter) ++count;
  }
  return count;
}

bool Pipeline::can_decode() const noexcept { return can_decode_; }
bool Pipeline::can_encode() const noexcept { return can_decode_ && can_encode_; }
std::size_t Pipeline::max_encoded_bytes() const noexcept { return max_encoded_bytes_; }

std::size_t Pipeline::decode_scratch_bytes(std::uint32_t mask) const noexcept {
  return (std::min<std::size_t>(intermediates(mask), 2) * buffer_bytes_) + decoding_.work_bytes;
}

std::size_t Pipeline::encode_scratch_bytes() const noexcept {
  return (intermediates(0) > 0 ? buffer_bytes_ : 0) + encoding_.work_bytes;  // `stored` is the other buffer
}

std::size_t Pipeline::context_bytes(bool encoding) const noexcept {
  return (encoding ? encoding_ : decoding_).context_bytes;
}

bool Pipeline::decode(ConstBytes stored, std::uint32_t mask, Bytes chunk, Bytes scratch) const noexcept {
  if (!can_decode_ || chunk.size() < chunk_bytes_ || scratch.size() < decode_scratch_bytes(mask)) return false;
  const auto applied = [mask](const Stage& stage) { return (mask & stage.mask_bit) == 0; };
  const auto last = std::ranges::find_if(stages_, applied);
  const Bytes work = scratch.first(decode_scratch_bytes(mask)).last(decoding_.work_bytes);

  ConstBytes data = stored;
  std::size_t buffer = 0;
  for (const Stage& stage : std::views::reverse(stages_)) {
    if (!applied(stage)) continue;
    if (data.empty()) return false;  // to HDF5, a size of zero means that a filter failed
    if (!stage.filter) {
      if (!ends_with_fletcher32(data)) return false;
      data = data.first(data.size() - kFletcher32Bytes);
      continue;
    }
    const Bytes out =
        &stage == &*last ? chunk.first(chunk_bytes_) : scratch.subspan(buffer * buffer_bytes_, stage.plain_bytes);
    const Written size = stage.filter->decode(data, out, work);
    if (!size) return false;
    data = out.first(*size);
    buffer ^= 1U;
  }
  if (data.size() != chunk_bytes_) return false;
  if (data.data() != chunk.data()) std::memcpy(chunk.data(), data.data(), chunk_bytes_);
  return true;
}

std::size_t Pipeline::final_shuffle(std::uint32_t mask) const noexcept {
  if (!can_decode_ || filters_.empty() || filters_[0].id != kShuffleId || (mask & 1U) != 0) return 0;
  const std::size_t element_size = parameter_or(filters_[0].parameters, 0, 0);
  return element_size > 1 && chunk_bytes_ % element_size == 0 ? element_size : 0;
}

std::optional<std::size_t> Pipeline::encode(ConstBytes chunk, Bytes stored, Bytes scratch) const noexcept {
  if (!can_encode() || chunk.size() != chunk_bytes_) return {};
  if (stored.size() < max_encoded_bytes_ || scratch.size() < encode_scratch_bytes()) return {};
  const Bytes spare = scratch.first(encode_scratch_bytes() - encoding_.work_bytes);
  const Bytes work = scratch.subspan(spare.size(), encoding_.work_bytes);

  // Results alternate between the two buffers so that the last one lands in `stored`.
  std::size_t copies_left = intermediates(0) + 1;
  const auto next_buffer = [&] { return --copies_left % 2 == 0 ? stored.first(max_encoded_bytes_) : spare; };
  Bytes out;
  ConstBytes data = chunk;
  if (stages_.empty() || !stages_.front().filter) {
    out = next_buffer();
    std::memcpy(out.data(), chunk.data(), chunk.size());
    data = out.first(chunk.size());
  }
  for (const Stage& stage : stages_) {
    if (stage.filter) out = next_buffer();
    const Written size = stage.filter ? stage.filter->encode(data, out, work) : append_fletcher32(out, data.size());
    if (!size) return {};
    data = out.first(*size);
  }
  return data.size();
}

Digest Pipeline::digest(ConstBytes stored, std::uint32_t mask) const noexcept {
  const Digest content = hash(stored);
  const std::array<std::uint64_t, 5> words{content.low, content.high, identity_.low, identity_.high, mask};
  return hash(std::as_bytes(std::span(words)));
}

}  // namespace h5jet::codec
