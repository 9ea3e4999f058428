#include <fcntl.h>
#include <gmock/gmock.h>
#include <unistd.h>
#include <xxhash.h>

#include <cstdio>

#include "freespace/inspect.h"
#include "freespace/posix_disk.h"
#include "freespace/superblock.h"
#include "support.h"

namespace h5jet::freespace {
namespace {

struct LedgerOnDisk : testing::Test {
  Ledger ledger{.offset = 50'000,
                .superblock = 512,
                .nonce = 7,
                .groups = {{2, "small", 1, {{600, 10}, {40'000, 9000}}, {std::byte{0}, std::byte{1}}},
                           {3, "punched", 0, {{1000, 20'000}}}}};
  MemoryDisk disk;
  Range allocated;

  void SetUp() override { store(); }
  void store() {
    allocated = Range::between(512, ledger.place().end());
    disk.put_superblock(allocated);
    disk.put(ledger.offset, encode(ledger));
  }
  void set_version(std::uint32_t version) {
    const Bytes footer = Bytes(disk.now.bytes).subspan(ledger.offset);
    const RecordView trailer(footer.last(kTrailerSize), std::endian::little);
    trailer.put<std::uint32_t>(36, version);
    trailer.put<std::uint64_t>(40, XXH3_64bits(footer.data(), footer.size() - 16));
  }
  LedgerState state() { return find_ledger(disk, allocated).state; }
};

TEST_F(LedgerOnDisk, RoundTrips) {
  EXPECT_EQ(read_allocated_range(disk), allocated);
  EXPECT_EQ(find_ledger(disk, allocated).ledger, ledger);
}

TEST_F(LedgerOnDisk, NoFlippedBitPasses) {
  for (std::size_t bit = 0; bit < 8 * ledger.place().size; ++bit) {
    std::byte& byte = disk.now.bytes[ledger.offset + bit / 8];
    byte ^= std::byte(1 << bit % 8);
    EXPECT_EQ(state(), bit / 8 < ledger.place().size - 8 ? LedgerState::damaged : LedgerState::absent) << bit;
    byte ^= std::byte(1 << bit % 8);
  }
}

TEST_F(LedgerOnDisk, ALaterVersionIsNewer) {
  set_version(2);
  EXPECT_EQ(state(), LedgerState::newer);
  set_version(0);
  EXPECT_EQ(state(), LedgerState::damaged);
}

TEST_F(LedgerOnDisk, MovedOrUnderAnotherSuperblockItIsStale) {
  EXPECT_EQ(find_ledger(disk, Range::between(0, allocated.end())).state, LedgerState::stale);
  disk.put(ledger.offset + 512, encode(ledger));
  allocated.size += 512;
  EXPECT_EQ(state(), LedgerState::stale);
}

TEST_F(LedgerOnDisk, SectionsMustBeDisjointAndBetweenSuperblockAndLedger) {
  for (const Range range : {Range{605, 100}, {520, 10}, {0, 10}, {49'500, 501}, {30'000, 0}, {30'000, UINT64_MAX}}) {
    ledger.groups[1].ranges[0] = range;
    store();
    EXPECT_EQ(state(), LedgerState::damaged) << range.offset;
  }
}

TEST_F(LedgerOnDisk, AHintLocatesItButDoesNotVouch) {
  allocated.size += 1000;
  disk.now.bytes.resize(allocated.end());
  EXPECT_EQ(state(), LedgerState::absent);
  disk.set_hint(encode_hint(ledger));
  EXPECT_EQ(state(), LedgerState::valid);
  EXPECT_EQ(find_ledger(disk, {512, 50'000 - 512}).state, LedgerState::stale);
  ++ledger.nonce;
  disk.set_hint(encode_hint(ledger));
  EXPECT_EQ(state(), LedgerState::stale);
  disk.now.hint.resize(3);
  EXPECT_EQ(state(), LedgerState::stale);
}

struct RealFile : LedgerOnDisk {
  std::string path = testing::TempDir() + "/h5jet-XXXXXX";
  int descriptor = mkstemp(path.data());
  PosixDisk real{descriptor};

  ~RealFile() override {
    close(descriptor);
    unlink(path.c_str());
  }
  std::vector<std::byte> contents() {
    std::vector<std::byte> bytes(lseek(descriptor, 0, SEEK_END));
    EXPECT_TRUE(real.read(0, bytes));
    return bytes;
  }
};

TEST_F(RealFile, InspectListsSectionsByClass) {
  ASSERT_TRUE(real.write(0, disk.now.bytes));
  const SpaceReport report = inspect(path, kBuiltIn);
  EXPECT_EQ(name_of(report.state), "valid");
  EXPECT_EQ(report.file_bytes, allocated.end());
  EXPECT_EQ(report.ledger, ledger.place());
  ASSERT_EQ(report.classes.size(), 2);
  EXPECT_EQ(report.classes[0].name, "small");
  EXPECT_EQ(report.classes[0].bytes, 9010);
  EXPECT_EQ(report.classes[0].sections[1].note, "slab for metadata");
  EXPECT_THAT(report.classes[1].sections[0].note, testing::EndsWith("bytes in whole blocks"));
  EXPECT_EQ(inspect(path).classes[1].sections[0].range, (Range{1000, 20'000}));
}

TEST_F(RealFile, InspectNamesWhatIsWrong) {
  const auto fails_with = [](const char* cause) {
    return testing::ThrowsMessage<std::runtime_error>(testing::HasSubstr(cause));
  };
  EXPECT_THAT([&] { inspect(path); }, fails_with("not an HDF5 file"));
  EXPECT_THAT([&] { inspect(path + "x"); }, fails_with("No such file"));
  EXPECT_THAT([&] { inspect(testing::TempDir()); }, fails_with("not a file"));
}

TEST_F(RealFile, ZeroAndPunchTouchOnlyTheirRange) {
  std::vector<std::byte> expected(2 * kMiB, std::byte{1});
  ASSERT_TRUE(real.write(0, expected));
  const Range blocks{256 * kKiB, 256 * kKiB};
  const bool punched = real.punch(blocks) != 0;
  if (punched) std::fill_n(expected.begin() + blocks.offset, blocks.size, std::byte{0});
  EXPECT_EQ(real.punch(blocks), 0);
  lseek(descriptor, 3, SEEK_SET);
  for (const Range range : {Range{5, 10}, {200'001, 1'000'000}, {2 * kMiB - 7, 7}}) {
    ASSERT_TRUE(real.zero(range));
    std::fill_n(expected.begin() + range.offset, range.size, std::byte{0});
  }
  ASSERT_TRUE(real.zero({2 * kMiB - 1, 100'000}));
  EXPECT_EQ(lseek(descriptor, 0, SEEK_CUR), 3);
  EXPECT_TRUE(contents() == expected);
}

}  // namespace
}  // namespace h5jet::freespace
