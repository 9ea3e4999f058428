#include "base/syntax.h"

#include <gmock/gmock.h>

#include "base/bytes.h"
#include "base/values.h"

namespace h5jet {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Settings from_options(std::string_view options) {
  Settings settings;
  apply_options(options, "H5JET_OPTIONS", settings);
  return settings;
}

Settings from_config(std::string_view text) {
  Settings settings;
  apply_config(text, "my.cfg", settings);
  return settings;
}

TEST(Values, Sizes) {
  for (const char* text : {"512M", "512m", "512Mi", "512 MiB", "0.5 GiB", ".5g", "524288K", "536870912", "+512M"}) {
    EXPECT_EQ(parse_size(text), 512 * kMiB) << text;
  }
  EXPECT_EQ(parse_size("2 GB"), 2'000'000'000U);
  EXPECT_EQ(parse_size("1e9"), 1'000'000'000U);
  EXPECT_EQ(parse_size("0"), 0U);
  for (const char* text : {"", "M", "-1M", "0.5", "0,5G", "1 000", "5%", "1GiBs", "nan", "inf", "1e30", "0x10"}) {
    EXPECT_EQ(parse_size(text), std::nullopt) << text;
  }
}

TEST(Values, SwitchesIntegersAndFractions) {
  for (const char* text : {"on", "TRUE", "Yes", "1"}) EXPECT_EQ(parse_switch(text), true) << text;
  for (const char* text : {"OFF", "false", "no", "0"}) EXPECT_EQ(parse_switch(text), false) << text;
  for (const char* text : {"", "2", "onn"}) EXPECT_EQ(parse_switch(text), std::nullopt) << text;
  EXPECT_EQ(parse_integer("8", 1, 8), 8U);
  for (const char* text : {"", "0", "9", "-1", "2.5", "99999999999999999999"}) {
    EXPECT_EQ(parse_integer(text, 1, 8), std::nullopt) << text;
  }
  EXPECT_EQ(parse_fraction(".25"), 0.25);
  EXPECT_EQ(parse_fraction("1"), 1.0);
  for (const char* text : {"", "1.01", "-0.1", "nan", "75%"}) EXPECT_EQ(parse_fraction(text), std::nullopt) << text;
}

TEST(Options, SetEveryKindOfKey) {
  const Settings settings =
      from_options("budget=256MiB, THREADS = 3,w0=0.5,read-ahead=no,,stats='a,B.json',strict=on,");
  EXPECT_THAT(settings.problems, IsEmpty());
  EXPECT_EQ(settings.budget, 256 * kMiB);
  EXPECT_EQ(settings.threads, 3U);
  EXPECT_EQ(settings.w0, 0.5);
  EXPECT_FALSE(settings.read_ahead);
  EXPECT_TRUE(settings.write_behind);
  EXPECT_EQ(settings.stats, "a,B.json");
  EXPECT_TRUE(settings.strict);
  EXPECT_EQ(from_options("\"w0=1,threads=5\"").threads, 5U);
}

TEST(Options, StatsTakesWordsBeforeFileNames) {
  EXPECT_EQ(from_options("stats=STDERR").stats, "stderr");
  EXPECT_EQ(from_options("stats=on").stats, "stderr");
  EXPECT_EQ(from_options("stats=x,stats=off").stats, "");
  EXPECT_EQ(from_options("stats=stdout").problems.size(), 1U);
}

TEST(Options, ABadOneGetsOneMessageAndKeepsItsEarlierValue) {
  const Settings settings = from_options("threads=4,threads=many,w0=1");
  EXPECT_THAT(settings.problems, ElementsAre("H5JET_OPTIONS: bad value \"many\" for threads; expected a whole number "
                                             "from 1 to 1024, or auto"));
  EXPECT_EQ(settings.threads, 4U);
  EXPECT_EQ(settings.w0, 1);
}

TEST(Options, ADecimalCommaIsNotMisread) {
  const Settings settings = from_options("w0=0,5");
  EXPECT_THAT(settings.problems, ElementsAre(HasSubstr("bad value \"0,5\" for w0")));
  EXPECT_EQ(settings.w0, 0.75);
}

TEST(Options, EachProblemNamesItsPlace) {
  Settings settings;
  apply_options("budget=auto,processes=4", "--options", settings);
  EXPECT_THAT(settings.problems, IsEmpty());
  apply_options("buget=1G,strict,stats=\"x", "--options", settings);
  EXPECT_THAT(settings.problems,
              ElementsAre(HasSubstr("--options: unknown key \"buget\"; expected one of budget, threads"),
                          HasSubstr("cannot read \"strict\"; expected key=value"), HasSubstr("quotes")));
}

TEST(Config, ReadsAFileTypedByHand) {
  const Settings settings = from_config(
      "\xEF\xBB\xBF"
      "Budget = \"0.5 GiB\"  # it's plenty\r\n"
      "\r\n"
      "; threads = 9\r\n"
      "\tthreads:\t3\r\n"
      "stats = 'Run #1.json' ; mine\r\n"
      "WRITE_BEHIND=Off");
  EXPECT_THAT(settings.problems, IsEmpty());
  EXPECT_EQ(settings.budget, 512 * kMiB);
  EXPECT_EQ(settings.threads, 3U);
  EXPECT_EQ(settings.stats, "Run #1.json");
  EXPECT_FALSE(settings.write_behind);
  EXPECT_EQ(from_config("# old line ends\rthreads=7\r").threads, 7U);
  EXPECT_EQ(from_config("budget =\u00A02\u00A0MiB").budget, 2 * kMiB);
}

TEST(Config, AProblemNamesItsLine) {
  EXPECT_THAT(from_config("# first\r\n\r\nw0 = 2\r\n").problems,
              ElementsAre("my.cfg:3: bad value \"2\" for w0; expected a number from 0 to 1, such as 0.75"));
}

TEST(Config, Utf16GetsOneMessage) {
  EXPECT_THAT(from_config(std::string_view("\xFF\xFEw\0\n\0x\0", 8)).problems, ElementsAre(HasSubstr("UTF-8")));
}

}  // namespace
}  // namespace h5jet
