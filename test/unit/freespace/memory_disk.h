#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "freespace/classes/builtin.h"
#include "freespace/disk.h"
#include "freespace/manager.h"
#include "h5jet/record.h"

namespace h5jet::freespace {

inline constexpr std::uint64_t kBlock = 4096;

struct Image {
  std::vector<std::byte> bytes;
  std::vector<std::byte> hint;
  bool operator==(const Image&) const = default;
};

// A file in memory that knows which of its changes a power failure could lose.
class MemoryDisk final : public Disk {
 public:
  using Change = std::function<void(Image&)>;

  Image now;
  Image synced;
  std::vector<Change> unsynced;
  std::function<void()> after_change = [] {};
  int failing_call = -1;  // counts down through the calls that can fail
  SyncResult sync_result = SyncResult::done;

  [[nodiscard]] std::uint64_t block_size() const override { return kBlock; }
  bool read(std::uint64_t offset, Bytes bytes) const override {
    if (!Range{0, now.bytes.size()}.contains({offset, bytes.size()})) return false;
    std::copy_n(now.bytes.begin() + offset, bytes.size(), bytes.begin());
    return true;
  }
  bool write(std::uint64_t offset, ConstBytes bytes) override { return fails() ? false : put(offset, bytes); }
  bool zero(Range range) override { return fails() ? false : change(clear(range)); }
  std::uint64_t punch(Range blocks) override { return !fails() && change(clear(blocks)) ? blocks.size : 0; }
  bool grow_to(std::uint64_t size) override {
    return !fails() && change([size](Image& image) { image.bytes.resize(std::max(size, image.bytes.size())); });
  }
  bool shrink_to(std::uint64_t size) override {
    return !fails() && change([size](Image& image) { image.bytes.resize(std::min(size, image.bytes.size())); });
  }
  SyncResult sync() override {
    if (fails()) return SyncResult::unsupported;
    if (sync_result == SyncResult::done) settle();
    return sync_result;
  }
  [[nodiscard]] std::vector<std::byte> hint() const override { return now.hint; }
  void set_hint(ConstBytes bytes) override {
    if (!fails()) change([copy = std::vector(bytes.begin(), bytes.end())](Image& image) { image.hint = copy; });
  }

  // These stand for HDF5, and never fail.
  bool put(std::uint64_t offset, ConstBytes bytes) {
    return change([offset, copy = std::vector(bytes.begin(), bytes.end())](Image& image) {
      image.bytes.resize(std::max(offset + copy.size(), image.bytes.size()));
      std::ranges::copy(copy, image.bytes.begin() + offset);
    });
  }
  void put_superblock(Range allocated) {
    std::array<std::byte, 48> bytes{};
    const RecordView fields(bytes, std::endian::little);
    fields.put<std::uint64_t>(0, 0x0a1a0a0d46444889);
    fields.put<std::uint8_t>(8, 2);
    fields.put<std::uint8_t>(9, 8);
    fields.put<std::uint64_t>(12, allocated.offset);
    fields.put<std::uint64_t>(28, allocated.end());
    put(allocated.offset, bytes);
  }
  void settle() {
    synced = now;
    unsynced.clear();
  }

 private:
  static Change clear(Range range) {
    return [range](Image& image) {
      const Range inside = Range::between(range.offset, std::min(range.end(), image.bytes.size()));
      if (!inside.empty()) std::fill_n(image.bytes.begin() + inside.offset, inside.size, std::byte{0});
    };
  }
  bool fails() { return failing_call-- == 0; }
  bool change(Change apply) {
    apply(now);
    unsynced.push_back(std::move(apply));
    after_change();
    return true;
  }
};

}  // namespace h5jet::freespace
