// `shunter queue`, and what `explain`, kubectl and the metrics tell of time.

#include "../command_fixture.h"

namespace shunter::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

using QueueCommandTest = CommandFixture;

TEST_F(QueueCommandTest, EveryViewTellsThePlannedStartAndTheHistoryReplays) {
  AddGpuNodes("h100", 2);
  Operator& running = StartOperator({.config = "holdAfterSeconds: 0"});
  Submit("first", Gang(1, kEightH100, "timeLimitSeconds: 14400"));
  AwaitPhase("first", "Running");
  Submit("gang", Gang(2, kEightH100, "timeLimitSeconds: 3600"));
  AwaitMessage("gang", "planned start");
  Submit("endless", Gang(1, kEightH100));
  Submit("short", Gang(1, kEightH100, "timeLimitSeconds: 600"));
  Complete("short");
  Eventually([&] { return Status("endless")["estimatedStart"].exists(); });

  const std::string start = Status("gang")["estimatedStart"].text();
  EXPECT_THAT(Kubectl({"get", "trainjobs", "-o", "wide"}).out, AllOf(HasSubstr("ESTIMATED-START"), HasSubstr(start)));
  const Value queue = Json({"queue"});
  EXPECT_EQ(queue["jobs.1.name"].text(), "gang");
  EXPECT_EQ(queue["jobs.1.estimatedStart"].text(), start);
  EXPECT_EQ(queue["jobs.2.estimatedStart"].text(), Status("endless")["estimatedStart"].text());
  EXPECT_THAT(Shunter({"queue", "--all"}).out, ContainsRegex("\nfirst +Running +- +1 +8 x h100 [^\n]+\ngang +Queued +1 "
                                                             "+2 +8 x h100 +- +1h +in [34]h[0-9m]* .planned. [^\n]+\n"
                                                             "endless +Queued +2 [^\n]+NodesHeld\nshort +Complete "));
  EXPECT_THAT(Shunter({"explain", "gang"}).out,
              AllOf(HasSubstr("0s used of a limit of 1h"),
                    HasSubstr("+ 30m for its time limit - 18h for needing several nodes"), HasSubstr("by " + start)));
  Eventually([&] { return running.Metric("shunter_backfills_total") == 1; });
  EXPECT_EQ(running.Metric("shunter_pool_held_devices"), 8);

  Complete("first");
  Complete("gang");
  Eventually([&] { return running.Metric("shunter_planned_start_delay_seconds_bucket", {{"le", "0"}}) >= 1; });
  const std::string nodes = SHUNTER_SOURCE_DIR "/examples/trace/nodes.csv";
  const Output replayed = RunCommand({SHUNTER_BINARY, "simulate", "--jobs", "-", "--nodes", nodes, "-o", "csv"},
                                     Shunter({"queue", "-A", "--all", "-o", "csv"}).out);
  EXPECT_THAT(replayed.out, ContainsRegex("\ngang,[0-9]+,[0-9]+,[0-9]+ [0-9]+\n")) << replayed.err;
}

}  // namespace
}  // namespace shunter::test
