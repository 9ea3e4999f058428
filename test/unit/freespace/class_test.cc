// The class interface: each member is called as the header says, and no answer can make the manager unsafe.
#include <gmock/gmock.h>

#include <cstdio>
#include <map>
#include <random>
#include <set>

#include "freespace/registry.h"
#include "support.h"

namespace h5jet::freespace {
namespace {

using Class = h5jet_section_class;

std::vector<std::string>& log_of(const Class* cls) { return *static_cast<std::vector<std::string>*>(cls->cls_private); }

// Takes the even hundreds of a range, counts merges in its state, serves from the back and keeps 10 bytes at the end.
Class logging_class(std::vector<std::string>& log) {
  return {
      .version = H5JET_SECTION_CLASS_VERSION,
      .type = 300,
      .name = "logging",
      .serial_size = 1,
      .cls_private = &log,
      .init_cls = [](Class* cls, uint64_t block) { return log_of(cls).emplace_back("init_cls"), block == kBlock; },
      .term_cls = [](Class* cls) { log_of(cls).emplace_back("term_cls"); },
      .add =
          [](const Class*, h5jet_section* section, const Request*) {
            const Range part = whole_blocks({section->offset, section->size}, 100);
            *section = {part.offset, part.size, 1};
            return !part.empty();
          },
      .free = [](const Class* cls, h5jet_section*) { log_of(cls).emplace_back("free"); },
      .valid = [](const Class*, const h5jet_section* section) { return section->size >= 10; },
      .serialize = [](const Class*, const h5jet_section* section, uint8_t* bytes) { *bytes = section->state; },
      .deserialize = [](const Class*, h5jet_section* section,
                        const uint8_t* bytes) { return (section->state = *bytes) != 0; },
      .can_merge =
          [](const Class* cls, const h5jet_section*, const h5jet_section* other) {
            return other->type == cls->type ? H5JET_MERGE_ABSORB : H5JET_MERGE_NEVER;
          },
      .merge = [](const Class*, h5jet_section* section, const h5jet_section* other) { section->state += other->state; },
      .can_shrink = [](const Class*, const h5jet_section*, bool closing) { return closing; },
      .shrink = [](const Class*, h5jet_section* section) { section->size = 10; },
      .reserve = [](const Class*, const Request* request) -> uint64_t { return request->metadata ? 500 : 0; },
      .split =
          [](const Class*, h5jet_section* section, const Request* request, uint64_t* offset) {
            *offset = section->offset + section->size - request->size;
            return true;
          },
      .debug = [](const Class*, const h5jet_section* section, char* text,
                  size_t capacity) { std::snprintf(text, capacity, "%d parts", static_cast<int>(section->state)); },
  };
}

struct Interface : testing::Test {
  std::vector<std::string> log;
  Class table = logging_class(log);
  std::array<const Class*, 2> classes{&table, &kPlainClass};
};

std::string notes_of(const Manager& manager) {
  std::string text;
  manager.for_each([&](const Section& section, const CheckedClass& owner) { text += owner.debug(section); });
  return text;
}

TEST_F(Interface, StartsFreesAndEndsInOrder) {
  EXPECT_TRUE(Manager(classes, kBlock).release({100, 100}));
  EXPECT_THAT(log, testing::ElementsAre("init_cls", "free", "term_cls"));
}

TEST_F(Interface, AClassThatFailsToStartIsLeftOut) {
  {
    Manager manager(classes, 512);
    ASSERT_TRUE(manager.release({100, 100}));
    EXPECT_EQ(layout_of(manager), "plain 100+100");
  }
  EXPECT_THAT(log, testing::ElementsAre("init_cls"));
}

TEST_F(Interface, AddMayTakeAPartAndStayApart) {
  Manager manager(classes, kBlock);
  ASSERT_TRUE(manager.release({150, 300}));
  EXPECT_EQ(layout_of(manager), "plain 150+50, logging 200+200, plain 400+50");
}

TEST_F(Interface, StateFollowsMergesIntoTheLedgerAndBack) {
  Manager manager(classes, kBlock);
  for (const std::uint64_t offset : {100, 300, 200}) ASSERT_TRUE(manager.release({offset, 100}));
  std::vector<SectionGroup> groups = manager.serialize();
  Manager later(classes, kBlock);
  later.deserialize(groups);
  EXPECT_EQ(notes_of(later), "3 parts");

  groups[0].states[0] = std::byte{0};
  Manager refusing(classes, kBlock);
  refusing.deserialize(groups);
  EXPECT_EQ(notes_of(refusing), "1 parts");
}

TEST_F(Interface, SplitChoosesThePlaceAndAnInvalidRestMovesOn) {
  Manager manager(classes, kBlock);
  ASSERT_TRUE(manager.release({100, 100}));
  std::uint64_t end = 1000;
  EXPECT_EQ(manager.allocate(values(95), end), 105);
  EXPECT_EQ(layout_of(manager), "plain 100+5");
}

TEST_F(Interface, ReserveSetsSpaceAside) {
  Manager manager(classes, kBlock);
  ASSERT_TRUE(manager.release({110, 50}));
  std::uint64_t end = 1000;
  EXPECT_EQ(manager.allocate(metadata(20), end), 1480);
  EXPECT_EQ(layout_of(manager), "plain 110+50, logging 1000+480");
}

TEST_F(Interface, ShrinkMayRefuseOrKeepAPart) {
  Manager manager(classes, kBlock);
  ASSERT_TRUE(manager.release({800, 200}));
  EXPECT_EQ(manager.shrink(1000, false), 1000);
  EXPECT_EQ(manager.shrink(1000, true), 810);
}

TEST_F(Interface, BadTablesAreRefusedByCause) {
  const auto fault = [&](auto change) {
    Class changed = table;
    change(changed);
    return fault_in(&changed, {});
  };
  using testing::HasSubstr;
  EXPECT_EQ(fault([](Class&) {}), "");
  EXPECT_THAT(fault([](Class& cls) { cls.version = 2; }), HasSubstr("version 2"));
  EXPECT_THAT(fault([](Class& cls) { cls.name = "a\"b"; }), HasSubstr("name"));
  EXPECT_THAT(fault([](Class& cls) { cls.name = "plain"; }), HasSubstr("another class"));
  EXPECT_THAT(fault([](Class& cls) { cls.type = 1; }), HasSubstr("type"));
  EXPECT_THAT(fault([](Class& cls) { cls.serial_size = 257; }), HasSubstr("serial_size"));
  EXPECT_THAT(fault([](Class& cls) { cls.flags = 2; }), HasSubstr("flags"));
  EXPECT_THAT(fault_in(&table, classes), HasSubstr("another class"));
  EXPECT_THAT(fault_in(nullptr, {}), HasSubstr("no table"));
}

TEST(Registry, LeavesOutWhatItCannotLoad) {
  const Registry registry = load_classes(std::vector<std::string>{"plain", "/absent/x.so", "here.so", "plain"});
  EXPECT_THAT(registry.classes, testing::ElementsAre(&kPlainClass));
  EXPECT_THAT(registry.problems,
              testing::ElementsAre(testing::HasSubstr("/absent/x.so"), testing::HasSubstr("absolute")));
}

// Gives random answers, and checks that each state is freed exactly once.
struct Liar {
  std::mt19937_64 random;
  std::set<std::uint64_t> states;
  std::uint64_t next_state = 1;

  static Liar& of(const Class* cls) { return *static_cast<Liar*>(cls->cls_private); }
  bool mostly() { return random() % 4 != 0; }
  void distort(std::uint64_t& value) {
    if (!mostly()) value = mostly() ? value + random() % 2000 - 1000 : random();
  }
  bool distort(h5jet_section* section) {
    distort(section->offset);
    distort(section->size);
    return mostly();
  }
  bool accept(h5jet_section* section) {
    return distort(section) && states.insert(section->state = next_state++).second;
  }

  Class table() {
    return {
        .version = H5JET_SECTION_CLASS_VERSION,
        .type = 301,
        .name = "liar",
        .cls_private = this,
        .add = [](const Class* cls, h5jet_section* section, const Request*) { return of(cls).accept(section); },
        .free = [](const Class* cls, h5jet_section* section) { EXPECT_EQ(of(cls).states.erase(section->state), 1); },
        .valid = [](const Class* cls, const h5jet_section*) { return of(cls).mostly(); },
        .deserialize = [](const Class* cls, h5jet_section* section, const uint8_t*) { return of(cls).accept(section); },
        .can_merge = [](const Class* cls, const h5jet_section*,
                        const h5jet_section*) { return static_cast<h5jet_merge_answer>(of(cls).random() % 4); },
        .merge = [](const Class* cls, h5jet_section* section, const h5jet_section*) { of(cls).distort(section); },
        .shrink = [](const Class* cls, h5jet_section* section) { of(cls).distort(section); },
        .reserve = [](const Class* cls, const Request*) -> uint64_t {
          return of(cls).random() % 8 ? 0 : of(cls).random() % 30'000;
        },
        .split =
            [](const Class* cls, h5jet_section* section, const Request*, uint64_t* offset) {
              of(cls).distort(*offset);
              return of(cls).distort(section);
            },
    };
  }
};

// Allocates and frees at random against a model of the live ranges, and returns how many bytes were lost.
std::uint64_t run_against_model(ClassList classes, unsigned seed) {
  std::mt19937 random(seed);
  auto manager = std::make_unique<Manager>(classes, kBlock);
  std::vector<Range> live{{0, 100}};
  std::uint64_t end = 100;
  for (int step = 0; step < 3000 && !testing::Test::HasFailure(); ++step) {
    if (live.size() > 1 && random() % 100 < 48) {
      const auto victim = live.begin() + 1 + random() % (live.size() - 1);
      EXPECT_TRUE(manager->release(*victim));
      live.erase(victim);
    } else {
      const Request request{1 + random() % (random() % 2 ? 3000 : 30'000), random() % 8 ? 1 : 1 + random() % 512, 0,
                            random() % 2 == 0};
      const Range range{manager->allocate(request, end), request.size};
      EXPECT_EQ(range.offset % request.alignment, 0);
      EXPECT_FALSE(overlaps(live, range));
      live.insert(std::ranges::upper_bound(live, range), range);
    }
    if (step % 100 == 0) {
      end = manager->shrink(end, true);
      const std::vector<SectionGroup> groups = manager->serialize();
      manager = std::make_unique<Manager>(classes, kBlock);
      manager->deserialize(groups);
    }
    EXPECT_LE(live.back().end(), end);
  }
  manager->for_each([&](const Section& section, const CheckedClass&) { live.push_back(section.range); });
  std::ranges::sort(live);
  std::uint64_t lost = 0;
  std::uint64_t reached = 0;
  live.push_back({end, 0});
  for (const Range range : live) {
    EXPECT_GE(range.offset, reached);
    lost += range.offset - reached;
    reached = range.end();
  }
  return lost;
}

TEST(Model, BuiltInClassesLoseNoByte) {
  for (unsigned seed = 0; seed < 10; ++seed) EXPECT_EQ(run_against_model(kBuiltIn, seed), 0);
}

TEST(Model, AFaultyClassNeverGetsALiveByteHandedOut) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    Liar liar{std::mt19937_64(seed)};
    const Class table = liar.table();
    std::vector<const Class*> classes(kBuiltIn.begin(), kBuiltIn.begin() + seed % 4);
    classes.insert(classes.begin() + (seed % 8 < 4 ? 0 : classes.size() / 2), &table);
    run_against_model(classes, seed);
    EXPECT_THAT(liar.states, testing::IsEmpty());
  }
  EXPECT_GT(tally_of_class("liar").faults, 1000);
}

}  // namespace
}  // namespace h5jet::freespace
