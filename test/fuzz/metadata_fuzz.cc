// Any bytes as a file, walked towards each goal from one object header. The parser reads only the bytes that it is
// given, and names a bounded number of blocks, none of which overflows a file offset.
#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <deque>

#include "codec/endian.h"
#include "metadata/object_header.h"
#include "metadata/superblock.h"

namespace h5jet::metadata {
namespace {

constexpr std::size_t kMostBlocks = 200;  // for each goal, as a crawl has its allowance
constexpr std::size_t kLargestRead = 64 * kKiB;

void require(bool holds) {
  if (!holds) std::abort();
}

void walk(ConstBytes file, const Format& format, std::uint64_t address, const Goal& goal) {
  Children children(format);
  add_object_header(children, address, std::make_shared<const Goal>(goal));
  std::deque<Block> queue;
  for (std::size_t i = 0; i < kMostBlocks; ++i) {
    std::vector<Block> named = children.take();
    require(named.size() <= Children::kMost);
    for (Block& block : named) {
      require(block.size > 0 && block.offset <= INT64_MAX && block.size <= INT64_MAX - block.offset);
      if (block.parse && block.offset < file.size() && queue.size() < kMostBlocks) queue.push_back(std::move(block));
    }
    if (queue.empty()) return;
    const Block block = std::move(queue.front());
    queue.pop_front();
    // A copy, so that the address sanitizer sees a read past its end.
    const ConstBytes rest = file.subspan(block.offset);
    const ConstBytes part = rest.first(std::min<std::uint64_t>({rest.size(), block.size, kLargestRead}));
    block.parse(std::vector(part.begin(), part.end()), children);
  }
}

}  // namespace

// The input is a file, and then two bytes for the address of an object header in it.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size < 2) return 0;
  const ConstBytes file = std::as_bytes(std::span(data, size - 2));
  const auto address = codec::load_little<std::uint16_t>(file.data() + file.size());
  const std::optional<Format> format = find_format([&](std::uint64_t offset, Bytes bytes) {
    if (offset + bytes.size() > file.size()) return false;
    std::memcpy(bytes.data(), file.data() + offset, bytes.size());
    return true;
  });
  if (!format) return 0;
  const goal::Chunks chunks{{{0}, {5}, {300}, {1500}, {200'000}, {0, 0}, {1, 2}, {17, 11}}};
  for (const Goal& goal : {Goal(goal::Index{}), Goal(chunks), Goal(goal::Data{}), Goal(goal::Data{{1, 1}, {2, 9}}),
                           Goal(goal::LinkCount{}), Goal(goal::Descendants{.index_roots = true})}) {
    walk(file, *format, address, goal);
  }
  return 0;
}

}  // namespace h5jet::metadata
