// Trainers' reports: how they reach the status, and what follows from them.
#include "job_fixture.h"

namespace shunter::faults {
namespace {

class ProgressTest : public JobFixture {
 protected:
  // Any of the three ways to ask for agents would do.
  void StartReporting(int nodes, const std::string& trainer = "numNodes: 1", const std::string& placement = "") {
    cluster_.AddNodes("h100", nodes);
    cluster_.Create(fmt::format(R"({{apiVersion: trainer.kubeflow.org/v1alpha1, kind: TrainJob,
        metadata: {{namespace: nlp, name: llama, annotations: {{shunter.dev/progress: 'true'}}}},
        spec: {{trainer: {{command: [train], {}}}, placement: {{accelerators: [{{type: h100, count: 8}}], {}}}}}}})",
                                trainer, placement));
    AwaitAttempt(1);
  }

  void Tell(int percent, const std::string& more = "") {
    cluster_.agents().TellProgress(pods_[0], fmt::format(R"({{"lastUpdatedTime":"{}","progressPercentage":{}{}}})",
                                                         cluster_.Now(), percent, more));
  }

  int64_t JobWrites() {
    return std::ranges::count(cluster_.server().changes(), "trainjobs", &ApiServer::Change::plural);
  }
};

TEST_F(ProgressTest, FirstReportShowsSoonAndTheRestAtABoundedRate) {
  StartReporting(1);
  Tell(0, R"(,"metrics":[{"name":"loss\n","value":"0.5"},{"name":"","value":"1"}])");
  cluster_.Wait(Seconds(2));
  EXPECT_EQ(Status("trainerStatus.metrics"), R"([{"name":"loss","value":"0.5"}])");
  const int64_t before = JobWrites();
  for (int percent = 1; percent <= 90; ++percent) {
    Tell(percent);
    cluster_.Wait(Seconds(1));
  }
  EXPECT_LE(JobWrites() - before, 3);
  cluster_.Await(kJob, "trainerStatus.progressPercentage", "90");
}

TEST_F(ProgressTest, LastReportIsStoredWithTheEnd) {
  StartReporting(1);
  Tell(10);
  cluster_.Wait(Seconds(2));
  Tell(100);
  cluster_.agents().ExitTrainer(pods_[0], 0);
  cluster_.Await(kJob, "phase", "Complete");
  EXPECT_EQ(Status("trainerStatus.progressPercentage"), "100");
}

TEST_F(ProgressTest, CrashStillRecreatesThePodsAndKeepsTheReport) {
  StartReporting(2, "numNodes: 2");
  const std::string first = pods_[0].uid;
  Tell(40);
  cluster_.agents().ExitTrainer(pods_[1], 1);
  AwaitAttempt(2);
  EXPECT_NE(pods_[0].uid, first);
  EXPECT_EQ(Causes(), "WorkerFailed*");
  EXPECT_EQ(Status("trainerStatus.progressPercentage"), "40");
}

TEST_F(ProgressTest, TimeRemainingGivesTheNextJobAForecast) {
  StartReporting(1);
  const Time end = cluster_.WallTime() + Seconds(7200);
  Tell(50, R"(,"estimatedRemainingSeconds":7200)");
  cluster_.Submit(kOther, Gang(1));
  cluster_.Wait(Seconds(900));
  const Time start = ParseTime(cluster_.Status(kOther, "estimatedStart")).value();
  EXPECT_LE(std::chrono::abs(start - end), Seconds(61));
}

TEST_F(ProgressTest, JobThatIsNearlyDoneDoesNotGrowUntilItsEstimateProvesWrong) {
  StartReporting(1, "elasticPolicy: {minNodes: 1, maxNodes: 2}");
  cluster_.Wait(Seconds(1000));
  Tell(80, R"(,"estimatedRemainingSeconds":300)");
  cluster_.Wait(Seconds(2));
  cluster_.server().Create(sim::Node("new").Gpus("h100").Manifest());
  cluster_.Wait(Seconds(800));
  EXPECT_EQ(Causes(), "");
  AwaitAttempt(2);
  EXPECT_EQ(Causes(), "Resized");
}

}  // namespace
}  // namespace shunter::faults
