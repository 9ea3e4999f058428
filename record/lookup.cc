#include "record/lookup.h"

#include <algorithm>
#include <cstdint>
#include <utility>

namespace h5jet::record {
namespace {

// Elements are widened to 64-bit words a block at a time, so that one loop serves every size.
class TableKernel final : public Kernel {
 public:
  TableKernel(std::size_t source_size, std::size_t target_size, const std::vector<Replacement>& table)
      : gather_(plain_copy(source_size)), scatter_(plain_copy(target_size)) {
    small_.fill(kMissing);
    for (const Replacement& replacement : table) {
      const auto key = std::bit_cast<Word>(replacement.source);
      const auto value = std::bit_cast<Word>(replacement.target);
      if (key < small_.size()) {
        small_[key] = value;
      } else {
        large_.emplace_back(key, value);
      }
    }
    std::ranges::sort(large_);
  }

  void run(const ConstRecordArray& source, const RecordArray& target) const noexcept override {
    std::array<Word, kBlock> block;  // NOLINT(*-member-init): only the part in use is cleared
    auto* bytes = reinterpret_cast<std::byte*>(block.data());
    for (std::size_t first = 0; first < source.count(); first += kBlock) {
      const std::size_t count = std::min(kBlock, source.count() - first);
      std::fill_n(block.begin(), count, 0);
      gather_(source[first].buffer().data(), source.stride(), bytes, sizeof(Word), count, source.record_size());
      for (std::size_t i = 0; i < count; ++i) block[i] = find(block[i]);
      scatter_(bytes, sizeof(Word), target[first].buffer().data(), target.stride(), count, target.record_size());
    }
  }

 private:
  using Word = std::uint64_t;
  static constexpr Word kMissing = ~Word{0};
  static constexpr std::size_t kBlock = 512;

  [[nodiscard]] Word find(Word key) const noexcept {
    if (key < small_.size()) return small_[key];
    const auto found = std::ranges::lower_bound(large_, key, {}, &std::pair<Word, Word>::first);
    return found != large_.end() && found->first == key ? found->second : kMissing;
  }

  Copy gather_;
  Copy scatter_;
  std::array<Word, 256> small_{};
  std::vector<std::pair<Word, Word>> large_;  // sorted
};

}  // namespace

Conversion convert_by_table(std::size_t source_size, std::size_t target_size, const std::vector<Replacement>& table) {
  const bool keeps_zeros = std::ranges::any_of(table, [](const Replacement& replacement) {
    return replacement.source == Replacement{}.source && replacement.target == Replacement{}.target;
  });
  return {{.source_size = source_size, .target_size = target_size, .keeps_zeros = keeps_zeros},
          std::make_shared<TableKernel>(source_size, target_size, table)};
}

}  // namespace h5jet::record
