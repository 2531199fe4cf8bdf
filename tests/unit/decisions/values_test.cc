#include "api/pod.h"
#include "base/text.h"
#include "base/time.h"
#include "support.h"

namespace shunter::test {
namespace {

using api::Quantity;
using testing::ElementsAre;
using testing::IsEmpty;

TEST(QuantityTest, EverySpellingOfAnAmountPrintsAlike) {
  const Cases cases = {{"2", "2"},           {"2.0", "2"},   {"2000m", "2"},     {"+2", "2"},
                       {".5", "500m"},       {"5.", "5"},    {"1e3", "1000"},    {"1E+3", "1000"},
                       {"1500e-3", "1500m"}, {"1k", "1000"}, {"80Gi", "80Gi"},   {"0.5Gi", "512Mi"},
                       {"0", "0"},           {"1n", "1m"},   {"1.0001", "1001m"}};
  for (const auto& [text, printed] : cases) EXPECT_EQ(Quantity::Parse(text).value().ToString(), printed) << text;
}

TEST(QuantityTest, RefusesWhatKubernetesRefuses) {
  for (const char* text : {"", ".", "Gi", "-1", "80GB", "80gi", "1K", "1 Gi", "1,5", "1.2.3", "1e", "1e+-3", "0x10"}) {
    EXPECT_FALSE(Quantity::Parse(text)) << text;
  }
}

TEST(QuantityTest, HugeAmountsSaturateAndNeverWrap) {
  const Quantity most = Quantity::Parse("8Ei").value();
  EXPECT_GT(most, Quantity::Parse("500Ti"));
  EXPECT_EQ(Quantity::Parse("1e999"), most);
  EXPECT_EQ(Quantity::Parse(std::string(40, '9')), most);
  EXPECT_EQ(Quantity(1).Minus(most), Quantity(0));

  api::Resources sum;
  sum.Add(api::Resources({{"cpu", most}}), 10000);
  sum.Add("cpu", 1);
  EXPECT_EQ(sum.Get("cpu"), INT64_MAX);
}

TEST(PodRequestsTest, CountsSidecarsAlwaysAndInitContainersAtTheirPeak) {
  const auto container = [](int cpus, const char* restart_policy = "") {
    return api::Container{.resources = {.limits = {{"cpu", Quantity(cpus)}}}, .restart_policy = restart_policy};
  };
  api::PodSpec spec{.init_containers = {container(1, "Always"), container(4)}, .containers = {container(2)}};
  EXPECT_EQ(api::RequestsOf(spec).Get("cpu"), 5000);
  spec.containers.push_back(container(3));
  spec.overhead = {{"cpu", Quantity(1)}};
  EXPECT_EQ(api::RequestsOf(spec).Get("cpu"), 7000);
  EXPECT_EQ(api::RequestsOf(spec).Get("pods"), 1);
}

TEST(PodRequestsTest, LimitOfTheWholePodIsItsRequestOnlyForHugePages) {
  const api::PodSpec spec{
      .containers = {{.resources = {.limits = {{"cpu", Quantity(1)}, {"hugepages-2Mi", Quantity(2)}}}}},
      .resources = {.limits = {{"cpu", Quantity(4)}, {"hugepages-2Mi", Quantity(8)}}}};
  EXPECT_EQ(api::RequestsOf(spec).Get("cpu"), 1000);
  EXPECT_EQ(api::RequestsOf(spec).Get("hugepages-2Mi"), 8);
}

TEST(TolerationTest, ComparesNumbersUnderGtAndLt) {
  const auto tolerates = [](const char* op, const char* value, const char* tainted) {
    return api::Tolerates({{.key = "sla", .op = op, .value = value}}, {"sla", tainted, "NoSchedule"});
  };
  EXPECT_TRUE(tolerates("Gt", "900", "1000"));
  EXPECT_TRUE(tolerates("Lt", "1000", "900"));
  EXPECT_FALSE(tolerates("Gt", "900", "900"));
  EXPECT_FALSE(tolerates("Lt", "900", "high"));
  EXPECT_TRUE(tolerates("", "900", "900"));
}

TEST(TimeTest, ReadsAnyOffsetAndFractionAndPrintsUtc) {
  const Cases cases = {{"2028-02-29T23:59:59Z", "2028-02-29T23:59:59Z"},
                       {"2027-01-01T01:30:00+05:30", "2026-12-31T20:00:00Z"},
                       {"2027-01-01T00:00:00.5-01:00", "2027-01-01T01:00:00.500Z"},
                       {"9999-12-31T23:59:59-01:00", "9999-12-31T23:59:59.999Z"},
                       {"2027-01-01T00:00:00.123456789Z", "2027-01-01T00:00:00.123Z"}};
  for (const auto& [text, printed] : cases) EXPECT_EQ(FormatTime(ParseTime(text).value()), printed);
}

TEST(TimeTest, RefusesWhatIsNoMoment) {
  for (const char* text : {"", "2027-01-01", "2027-02-29T00:00:00Z", "2027-01-01T24:00:00Z", "2027-01-01T00:00:00",
                           "2027-01-01T00:00:00.Z", "2027-01-01T00:00:00+24:00", "2027-01-01T00:00:00-01:60",
                           "27-1-1T00:00:00Z", "2027-01-01T00:00:00+0530"}) {
    EXPECT_FALSE(ParseTime(text)) << text;
  }
}

TEST(TimeTest, DurationsPrintInAtMostTwoUnits) {
  EXPECT_EQ(FormatDuration(Seconds(45)), "45s");
  EXPECT_EQ(FormatDuration(Seconds(600)), "10m");
  EXPECT_EQ(FormatDuration(Seconds(9005)), "2h30m");
}

TEST(TextTest, CutsNeverSplitACharacter) {
  EXPECT_EQ(Head("a€b", 3), "a");
  EXPECT_EQ(Tail("a€b", 3), "b");
  EXPECT_EQ(Tail("a€b", 4), "€b");
}

TEST(TextTest, SplitsTrimsAndFlattens) {
  EXPECT_THAT(Split("a,,b,", ','), ElementsAre("a", "", "b", ""));
  EXPECT_THAT(Split("", ','), IsEmpty());
  EXPECT_EQ(Trim(" \ta b\r\n"), "a b");
  EXPECT_EQ(OneLine("\n a\r\n\x1b b "), "a b");
  EXPECT_EQ(OneLine("h\u009b1 \u00e9\u00b5"), "h 1 \u00e9\u00b5");
  for (const char* text : {"", "1x", " 1", "9223372036854775808"}) EXPECT_FALSE(ParseInteger(text)) << text;
}

TEST(TextTest, NearestPutsTheClosestFirstAndLeavesOutStrangers) {
  EXPECT_THAT(Nearest("h10", {"a100", "h100", "mi300x"}, 3), ElementsAre("h100", "a100"));
  EXPECT_THAT(Nearest("h10", {"a100", "h100"}, 1), ElementsAre("h100"));
  EXPECT_THAT(Nearest("bgi", {"b", "big"}, 3), ElementsAre("big"));
}

}  // namespace
}  // namespace shunter::test
