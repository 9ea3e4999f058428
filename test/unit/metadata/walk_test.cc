// The parser on files that are built by hand. test/e2e/read/test_metadata_prefetch.py has it on HDF5's own.
#include <gmock/gmock.h>

#include <cstring>
#include <string_view>

#include "metadata/object_header.h"
#include "metadata/superblock.h"

namespace h5jet::metadata {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::Pair;
using Ranges = std::vector<std::pair<std::uint64_t, std::uint64_t>>;

class Image {
 public:
  explicit Image(Format format) : format_(format), bytes_(64 * kKiB) {}

  Image& at(std::uint64_t address) {
    end_ = format_.base + address;
    return *this;
  }
  Image& text(std::string_view text) {
    for (const char letter : text) number(static_cast<unsigned char>(letter), 1);
    return *this;
  }
  Image& number(std::uint64_t value, std::size_t width) {
    for (; width > 0; --width, value >>= 8) bytes_[end_++] = static_cast<std::byte>(value);
    return *this;
  }
  Image& address(std::uint64_t value) { return number(value, format_.address_size); }
  Image& length(std::uint64_t value) { return number(value, format_.length_size); }

  // A version 1 header with one message, whose body follows.
  Image& header(unsigned type) { return number(1, 8).number(72, 8).message(type); }
  Image& message(unsigned type) { return number(type, 2).number(64, 6); }
  // For one axis, with ten bytes in a chunk.
  Image& chunked_layout(std::uint64_t root) { return text("\3\2\2").address(root).number(10, 4).number(1, 4); }
  Image& node(unsigned level, unsigned entries) {
    return text("TREE\1").number(level, 1).number(entries, 2).address(kUndefined).address(kUndefined);
  }
  Image& key(std::uint64_t element, unsigned size = 0) { return number(size, 8).number(element, 8).number(0, 8); }

  [[nodiscard]] std::optional<Format> format() const {
    return find_format([this](std::uint64_t offset, Bytes out) {
      if (offset + out.size() > bytes_.size()) return false;
      std::memcpy(out.data(), &bytes_[offset], out.size());
      return true;
    });
  }

  // The address and size of every block that the header at address 0 leads to, level by level.
  [[nodiscard]] Ranges walk(const Goal& goal) const {
    Children children(format_);
    add_object_header(children, 0, std::make_shared<const Goal>(goal));
    Ranges found;
    for (auto level = children.take(); !level.empty() && found.size() < 100; level = children.take()) {
      for (const Block& block : level) {
        found.emplace_back(block.offset - format_.base, block.size);
        if (block.parse) block.parse(ConstBytes(bytes_).subspan(block.offset, block.size), children);
      }
    }
    return found;
  }
  [[nodiscard]] std::vector<std::uint64_t> addresses(const Goal& goal) const {
    std::vector<std::uint64_t> found;
    for (const auto& [address, size] : walk(goal)) found.push_back(address);
    return found;
  }

 private:
  Format format_;
  std::vector<std::byte> bytes_;
  std::size_t end_ = 0;
};

class Walk : public testing::TestWithParam<Format> {
 protected:
  void add_tree() {
    image.at(1000).node(1, 2).key(0).address(4000).key(20).address(8000).key(40);
    image.at(4000).node(0, 2).key(0, 5).address(20000).key(10, 6).address(20100).key(20);
    image.at(8000).node(0, 2).key(20, 7).address(20200).key(30, 8).address(20300).key(40);
  }

  Image image{GetParam()};
};

INSTANTIATE_TEST_SUITE_P(Formats, Walk, testing::Values(Format{}, Format{1024, 4, 8}, Format{512, 2, 4}));

TEST_P(Walk, FindsTheFormatBehindAUserBlock) {
  EXPECT_FALSE(image.format());
  image.at(0).text("\x89HDF\r\n\x1a\n\2").number(GetParam().address_size, 1).number(GetParam().length_size, 1);
  EXPECT_THAT(image.format().value(),
              testing::FieldsAre(GetParam().base, GetParam().address_size, GetParam().length_size));
}

TEST_P(Walk, EachGoalTakesOnlyItsPartOfATree) {
  image.at(0).header(8).chunked_layout(1000);
  add_tree();
  EXPECT_THAT(image.addresses(goal::Header{}), ElementsAre(0));
  EXPECT_THAT(image.addresses(goal::Descendants{.index_roots = true}), ElementsAre(0, 1000));
  EXPECT_THAT(image.addresses(goal::Index{}), ElementsAre(0, 1000, 4000, 8000));
  EXPECT_THAT(image.addresses(goal::Chunks{{{2}}}), ElementsAre(0, 1000, 8000, 20200));
  EXPECT_THAT(image.walk(goal::Chunks{{{3}, {1}}}), testing::IsSupersetOf({Pair(20100, 6), Pair(20300, 8)}));
}

TEST_P(Walk, TakesTheDataspaceIntoAContinuation) {
  image.at(0).number(1, 8).number(144, 8).message(1).text("\1\1").number(0, 6).length(40);
  image.at(88).message(0x10).address(600).length(72);
  image.at(600).message(8).chunked_layout(1000);
  add_tree();
  EXPECT_THAT(image.addresses(goal::Data{{15}, {10}}), ElementsAre(0, 600, 1000, 4000, 8000, 20100, 20200));
  image.at(600).message(8).text("\3\1").address(30000).length(160);
  EXPECT_THAT(image.walk(goal::Data{{15}, {10}}), Contains(Pair(30060, 100)));
  EXPECT_THAT(image.walk(goal::Data{}), Contains(Pair(30000, 160)));
}

TEST_P(Walk, StopsAtANodeThatIsItsOwnChild) {
  image.at(0).header(8).chunked_layout(1000);
  image.at(1000).node(1, 2).key(0).address(1000).key(20).address(kUndefined).key(40);
  EXPECT_THAT(image.addresses(goal::Index{}), ElementsAre(0, 1000, 1000));
}

TEST_P(Walk, ReadsAnUnusuallyWideNodeAgain) {
  image.at(0).header(8).chunked_layout(1000);
  image.at(1000).node(0, 100);
  for (unsigned i = 0; i < 100; ++i) image.key(10 * i, 3).address(20000 + i);
  EXPECT_THAT(image.addresses(goal::Chunks{{{99}}}), ElementsAre(0, 1000, 1000, 20099));
}

TEST_P(Walk, ReadsNamesAndMembersOnlyWhenAsked) {
  image.at(0).header(0x11).address(1000).address(2000);
  image.at(1000).node(0, 1).length(0).address(4000).length(8);
  image.at(2000).text("HEAP").number(0, 4).length(88).length(0).address(3000);
  image.at(4000).text("SNOD\1").number(0, 1).number(1, 2).length(8).address(5000);
  EXPECT_THAT(image.addresses(goal::LinkCount{}), ElementsAre(0, 1000, 4000));
  EXPECT_THAT(image.addresses(goal::Links{}), ElementsAre(0, 1000, 2000, 4000, 3000));
  EXPECT_THAT(image.addresses(goal::Descendants{}), ElementsAre(0, 1000, 2000, 4000, 3000, 5000));
}

}  // namespace
}  // namespace h5jet::metadata
