#include "base/json.h"

#include <gmock/gmock.h>

#include <vector>

#include "base/space_stats.h"

namespace h5jet {
namespace {

TEST(Json, WritesEveryKindOfValue) {
  const Json json = Json::object({{"null", Json()},
                                  {"flag", true},
                                  {"count", UINT64_MAX},
                                  {"ratio", -1.5},
                                  {"list", std::vector{1, 2}},
                                  {"empty", Json::object({})}});
  EXPECT_EQ(json.text(), R"({"null": null, "flag": true, "count": 18446744073709551615, "ratio": -1.500000, )"
                         R"("list": [1, 2], "empty": {}})");
}

TEST(Json, EscapesQuotesControlsAndInvalidUtf8) {
  EXPECT_EQ(Json("\"\\\n\xc3\xa9\xff").text(), "\"\\u0022\\u005c\\u000a\xc3\xa9\\udcff\"");
}

TEST(Json, EscapesClassNamesInTheStatistics) {
  tally_of_class("a\"b").faults = 2;
  EXPECT_THAT(
      space_stats_json().text(),
      testing::HasSubstr(R"("a\u0022b": {"reused_bytes": 0, "trimmed_bytes": 0, "punched_bytes": 0, "faults": 2})"));
}

}  // namespace
}  // namespace h5jet
