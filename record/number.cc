#include "record/number.h"

#include <algorithm>
#include <array>

#include "record/cast.h"

namespace h5jet::record {
namespace {

class ReversingKernel final : public Kernel {
 public:
  explicit ReversingKernel(std::size_t size) : copy_(reversing_copy(size)) {}

  void run(const ConstRecordArray& source, const RecordArray& target) const noexcept override {
    copy_(source.data(), source.stride(), target.data(), target.stride(), source.count(), source.record_size());
  }

 private:
  Copy copy_;
};

// A cast takes packed numbers in native byte order. Strided or byte-swapped data passes through a stack buffer.
class CastKernel final : public Kernel {
 public:
  CastKernel(const Number& source, const Number& target, Cast cast, const CornerCases& corners)
      : source_(source), target_(target), cast_(cast), corners_(corners) {}

  void run(const ConstRecordArray& source, const RecordArray& target) const noexcept override {
    const bool gathers = source_.needs_block(source);
    const bool scatters = target_.needs_block(target);
    if (!gathers && !scatters) {
      cast_(source.data(), target.data(), source.count(), corners_);
      return;
    }
    // NOLINTBEGIN(*-member-init): each is written before it is read
    alignas(64) std::array<std::byte, kBlock * sizeof(double)> input;
    alignas(64) std::array<std::byte, kBlock * sizeof(double)> output;
    // NOLINTEND(*-member-init)
    for (std::size_t first = 0; first < source.count(); first += kBlock) {
      const std::size_t count = std::min(kBlock, source.count() - first);
      const std::byte* from = source[first].buffer().data();
      std::byte* to = target[first].buffer().data();
      if (gathers) source_.copy(from, source.stride(), input.data(), source_.size, count, source_.size);
      cast_(gathers ? input.data() : from, scatters ? output.data() : to, count, corners_);
      if (scatters) target_.copy(output.data(), target_.size, to, target.stride(), count, target_.size);
    }
  }

 private:
  static constexpr std::size_t kBlock = 512;

  struct Side {
    explicit Side(const Number& number)
        : size(number.size),
          foreign(size > 1 && number.order != std::endian::native),
          copy(foreign ? reversing_copy(size) : plain_copy(size)) {}

    [[nodiscard]] bool needs_block(const ConstRecordArray& elements) const noexcept {
      return foreign || (elements.stride() != size && elements.count() > 1);
    }

    std::size_t size;
    bool foreign;
    Copy copy;
  };

  Side source_;
  Side target_;
  Cast cast_;
  CornerCases corners_;
};

}  // namespace

std::optional<Conversion> convert_numbers(const Number& source, const Number& target, const CornerCases& corners) {
  const Cast cast = find_cast(source, target);
  if (cast == nullptr) return std::nullopt;
  return Conversion({.source_size = source.size,
                     .target_size = target.size,
                     .computes_floats = source.is_float() || target.is_float()},
                    std::make_shared<CastKernel>(source, target, cast, corners));
}

Conversion reverse_bytes(std::size_t size) {
  if (size == 1) return Conversion::identity(1);
  return {{.source_size = size, .target_size = size}, std::make_shared<ReversingKernel>(size)};
}

}  // namespace h5jet::record
