#include "record/text.h"

#include <algorithm>
#include <cstring>
#include <string_view>

namespace h5jet::record {
namespace {

class TextKernel final : public Kernel {
 public:
  TextKernel(const Text& source, const Text& target)
      : trims_spaces_(source.padding == Text::Padding::kSpaces),
        capacity_(target.size - (target.padding == Text::Padding::kTerminated ? 1 : 0)),
        filler_(target.padding == Text::Padding::kSpaces ? ' ' : '\0') {}

  void run(const ConstRecordArray& source, const RecordArray& target) const noexcept override {
    for (std::size_t i = 0; i < source.count(); ++i) {
      const std::string_view from(reinterpret_cast<const char*>(source[i].buffer().data()), source.record_size());
      const std::size_t end = trims_spaces_ ? from.find_last_not_of(' ') + 1 : from.find('\0');
      const std::size_t length = std::min({end, from.size(), capacity_});
      std::byte* to = target[i].buffer().data();
      std::memset(to, filler_, target.record_size());
      std::memcpy(to, from.data(), length);
    }
  }

 private:
  bool trims_spaces_;
  std::size_t capacity_;
  char filler_;
};

}  // namespace

Conversion convert_text(const Text& source, const Text& target) {
  return {
      {.source_size = source.size, .target_size = target.size, .keeps_zeros = target.padding != Text::Padding::kSpaces},
      std::make_shared<TextKernel>(source, target)};
}

}  // namespace h5jet::record
