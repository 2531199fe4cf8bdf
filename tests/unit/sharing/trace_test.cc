// Traces: how they are read, replayed and summed up.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "../fixtures.h"
#include "simulator/trace/csv.h"
#include "simulator/trace/plot.h"

namespace shunter::simulator {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* kHeader = "job,submit_s,workers,gpus_per_worker,duration_s,limit_s\n";

Trace TraceOf(const std::string& jobs, int nodes, const std::string& faults = "") {
  return {ReadJobs(kHeader + jobs).value(),
          ReadNodes(fmt::format("accelerator,nodes,gpus_per_node\nh100,{},8", nodes)).value(),
          ReadFaults("node,start_s,end_s\n" + faults).value()};
}

// Such as "a 0-60 on 0 1".
std::vector<std::string> Told(const Trace& trace, const std::vector<TraceRun>& runs) {
  std::vector<std::string> told;
  for (const TraceRun& run : runs) {
    told.push_back(fmt::format("{} {}-{} on", trace.jobs[run.job].name, run.start.time_since_epoch() / 1s,
                               run.end.time_since_epoch() / 1s));
    for (const std::string& node : run.nodes) told.back() += " " + node;
  }
  return told;
}

TEST(TraceFileTest, SpreadsheetsWaysGiveTheSameJobs) {
  const auto clean = ReadJobs(std::string(kHeader) + "a,0,1,8,1025908,3600\nb,5,2,8,60,\n").value();
  ASSERT_EQ(clean.at(0).duration, 1025908s);
  for (const char* saved :
       {"\xEF\xBB\xBFJob,Submit S,workers,GPUs per worker,duration_s,limit_s\r\na,0,1,8,1025908,3600\r\nb,5,2,8,60,",
        "sep=;\njob;submit_s;workers;gpus_per_worker;duration_s;limit_s\na;0;1,0;8;1.025.908;3600,00\nb;5;2;8;60;\n;;;;"
        ";\n",
        "My "
        "jobs\n\n\tlimit_s\tjob\tsubmit_s\tworkers\tgpus_per_worker\tduration_"
        "s\tnote\n\t\tb\t5\t2\t8\t60\t\"two\nlines\"\n"
        "\t3.6E+03\ta\t0\t1\t8\t1 025 908\n",
        "job,submit_s,workers,gpus_per_worker,duration_s,limit_s\n\"a\", 0 ,1.0,8,\"1,025,908\",\"3,600\"\n\n"
        "job,submit_s,workers,gpus_per_worker,duration_s,limit_s\nb,5,2,8,60.000\n"}) {
    const auto jobs = ReadJobs(saved);
    ASSERT_TRUE(jobs) << jobs.error();
    EXPECT_TRUE(*jobs == clean) << saved;
  }
  EXPECT_TRUE(ReadJobs(WriteJobs(clean)).value() == clean);
}

TEST(TraceFileTest, BadRowGetsItsLineAndCause) {
  const std::string good = std::string(kHeader) + "\"two\nlines\",0,1,8,60,\n";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {good + "b,0,1,8,4h,", "line 4: duration_s: \"4h\" is not a number"},
      {good + "b,0,0,8,1,", "line 4: workers: \"0\" must be at least 1"},
      {good + "b,0,1,0.5,1,", "line 4: gpus_per_worker: \"0.5\" must be a whole number"},
      {good + "b,0,1", "line 4: gpus_per_worker: an empty cell is not a number"},
      {good + "b,1e99,1,8,1,", "line 4: submit_s: \"1e99\" must be at most"},
      {good + "b,0,1,8,1,200,900", "line 4: the row has 7 cells, and the header 6"},
      {good + "\"b,0,1,8,1,\nc,0,1,8,1,", "line 4: a quote is never closed"},
      {"job;submit_s;workers;gpus_per_worker;duration_s\na;0;1;8;1.200",
       "line 2: duration_s: \"1.200\" may be thousands"},
      {"job,submit_s,workers,duration_s\n", "line 1: the header has no column gpus_per_worker"},
      {"job,submit_s,workers,gpus_per_worker,duration_s,limit\n", "the column \"limit\" is unknown; call it limit_s"},
      {kHeader, "there is no job"}};
  for (const auto& [text, cause] : cases) {
    const auto jobs = ReadJobs(text);
    EXPECT_THAT(jobs ? "" : jobs.error(), HasSubstr(cause));
  }
}

TEST(TraceFileTest, NamesStayText) {
  EXPECT_EQ(CsvCell("=1+1"), "'=1+1");
  EXPECT_EQ(CsvCell("a,\"b\"\nc"), "\"a,\"\"b\"\" c\"");
}

TEST(ReplayTest, ShortJobPassesTheGangAndTheSummaryAddsUp) {
  const Trace trace =
      TraceOf("long,0,1,8,7200,7200\ngang,1800,2,8,3600,3600\nendless,3600,1,8,1800,\nshort,3600,1,8,1800,1800", 2);
  const ReplayResult result = Replay(trace, {});
  EXPECT_THAT(Told(trace, result.runs), ElementsAre("long 0-7200 on 0", "short 3600-5400 on 1",
                                                    "gang 7200-10800 on 0 1", "endless 10800-12600 on 0"));
  const Summary summary = Summary::Of(trace, result.runs);
  EXPECT_EQ(summary.all.mean, (90min + 120min) / 4.0);
  EXPECT_EQ(summary.gangs.longest, 90min);
  EXPECT_EQ(summary.all.p95, 120min);
  EXPECT_DOUBLE_EQ(summary.idle_while_wanted_hours, 8);
  EXPECT_DOUBLE_EQ(summary.Utilisation(Time(), Time(210min)), 40.0 / 56);
  EXPECT_THAT(Plot(trace, summary), testing::AllOf(HasSubstr("Hours waited"), testing::Not(HasSubstr("nan"))));
}

TEST(ReplayTest, FaultLosesARestartAndTheWorkSinceTheLastCheckpoint) {
  const Trace trace = TraceOf("a,0,2,8,10800,", 2, "1,5400,6000\n1,5900,7200");
  const ReplayResult result = Replay(trace, {});
  EXPECT_THAT(Told(trace, result.runs), ElementsAre("a 0-5400 on 0 1", "a 7200-14700 on 0 1"));
  EXPECT_DOUBLE_EQ(Summary::Of(trace, result.runs).lost_hours, 16 * InHours(35min));
}

TEST(ReplayTest, JobGoesAtThePaceOfItsSizeAndItsNodes) {
  const std::string header = "job,submit_s,workers,gpus_per_worker,duration_s,accelerators,min_workers,move_up\n";
  const auto nodes = ReadNodes("accelerator,nodes,gpus_per_node,speed\nh100,2,8,2\na100-80gb,1,8,").value();
  const Trace elastic{ReadJobs(header + "a,0,2,8,4000,h100,1,\nb,1000,1,8,60000,h100,,").value(), nodes};
  EXPECT_THAT(Told(elastic, Replay(elastic, {}).runs),
              testing::UnorderedElementsAre("a 0-1000 on 0 1", "a 1000-3300 on 0", "b 1000-31000 on 1"));
  EXPECT_TRUE(ReadJobs(WriteJobs(elastic.jobs)).value() == elastic.jobs);
  const Trace moving{ReadJobs(header + "a,0,2,8,2000,h100,,\nb,0,1,8,5000,h100|a100,,yes").value(), nodes};
  EXPECT_THAT(Told(moving, Replay(moving, {}).runs),
              testing::UnorderedElementsAre("a 0-1000 on 0 1", "b 0-1000 on 2", "b 1000-3300 on 0"));
}

TEST(ReplayTest, JobPastItsLimitIsEvictedAndOneThatNeverFitsIsReported) {
  const Trace trace = TraceOf("over,0,1,8,7200,3600\nnext,60,1,8,600,600\ngiant,60,9,8,1,", 1);
  const ReplayResult result = Replay(trace, {});
  EXPECT_THAT(Told(trace, result.runs), ElementsAre("over 0-3600 on 0", "next 3600-4200 on 0", "over 4200-8100 on 0"));
  EXPECT_THAT(result.unfinished, ElementsAre(testing::Pair(2, HasSubstr("even empty the pool holds only 1 worker"))));
}

TEST(ReplayTest, ReservationNamesThePoolAsOnARealCluster) {
  const Trace trace = TraceOf("a,0,1,8,60,", 1);
  const api::AcceleratorReservation reservation{
      .meta = {.name = "r"}, .spec = {.pool = "h100", .count = 8, .namespaces = {"other"}, .end = Time(1h)}};
  EXPECT_THAT(Told(trace, Replay(trace, {}, {.reservations = {reservation}}).runs), ElementsAre("a 3600-3660 on 0"));
}

TEST(ReplayTest, LeavingOutTheExplanationsChangesNoRun) {
  for (int seed = 0; seed < SeedsOr(4); ++seed) {
    std::mt19937 random(seed);
    std::string jobs;
    for (int job = 0, time = 0; job < 60; ++job) {
      const auto duration = 1 + (random() % 9000);
      time += static_cast<int>(random() % 900);
      const std::array size = {1 + (random() % 3), 1UL << (random() % 4)};
      // In every other trace, some jobs have no limit.
      const auto limit = duration * ((seed % 2) + (random() % 3));
      jobs += fmt::format("j{},{},{},{},{},{}\n", job, time, size[0], size[1], duration, limit);
    }
    const Trace trace = TraceOf(jobs, 4);
    EXPECT_EQ(Told(trace, Replay(trace, {}).runs), Told(trace, Replay(trace, {.explains = false}).runs))
        << "seed " << seed;
  }
}

}  // namespace
}  // namespace shunter::simulator
