// HDF5's metadata as a tree of blocks, each of which names the next ones.
//
// This module only says which bytes HDF5 will probably read. Nothing it finds decides a value, so it verifies no
// checksum, and gives up silently on whatever it does not understand. It reads no file itself.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <utility>
#include <vector>

#include "base/bytes.h"

namespace h5jet::metadata {

// What the superblock says about all other blocks.
struct Format {
  std::uint64_t base = 0;  // the size of the user block, which addresses leave out
  unsigned address_size = 8;
  unsigned length_size = 8;
};

inline constexpr std::uint64_t kUndefined = std::numeric_limits<std::uint64_t>::max();

class Children;

// Takes a block's bytes, which may be cut short or be anything at all.
using Parser = std::function<void(ConstBytes, Children&)>;

struct Block {
  std::uint64_t offset = 0;  // from the start of the file
  std::uint64_t size = 0;
  Parser parse;  // empty for a block that names no others
};

// Collects the blocks that one block names. Damaged metadata can name a block again, or in a cycle.
class Children {
 public:
  static constexpr std::size_t kMost = 4096;

  explicit Children(const Format& format) : format_(format) {}

  [[nodiscard]] const Format& format() const { return format_; }
  [[nodiscard]] bool full() const { return blocks_.size() >= kMost; }

  // The block `skip` bytes after `address`. Ignores an undefined or absurd one, and any beyond `kMost`.
  void add(std::uint64_t address, std::uint64_t skip, std::uint64_t size, Parser parse = {}) {
    constexpr std::uint64_t kAbsurd = std::uint64_t{1} << 60;
    if (full() || size == 0 || (address | skip | size | format_.base) >= kAbsurd) return;
    blocks_.push_back({.offset = format_.base + address + skip, .size = size, .parse = std::move(parse)});
  }

  [[nodiscard]] std::vector<Block> take() { return std::exchange(blocks_, {}); }

 private:
  Format format_;
  std::vector<Block> blocks_;
};

}  // namespace h5jet::metadata
