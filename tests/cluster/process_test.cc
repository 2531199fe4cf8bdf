// The operator as a process: how it starts, stops, dies and hands over.
#include <sched.h>

#include "base/text.h"
#include "gang_fixture.h"

namespace shunter::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Lt;
using testing::SizeIs;

constexpr int kLargeGang = 64;
constexpr const char* kOneWriteAtATime = "maxConcurrentWrites: 1";

class ProcessTest : public GangFixture {
 protected:
  void SubmitLargeGang() {
    AddGpuNodes("h100", kLargeGang / 8);
    Submit("train", kLargeGang, "", "{type: h100, count: 1}");
  }

  // Lets a paused operator run for one round trip at a time, so that it cannot get far past `reached`.
  void KillWhen(Operator& victim, const std::function<bool()>& reached, Where where = Where::current()) {
    const auto step = [&] {
      victim.Resume();
      Status("train");
      victim.Pause();
      return reached();
    };
    const Time limit = kube::WallTime() + 2 * kPatience;
    while (!step()) {
      if (kube::WallTime() > limit) Fail("the operator never got that far", where);
    }
    victim.Kill();
  }

  Operator& StartCandidate() { return StartOperator({.flags = {"-n", ns()}, .leader_elect = true}); }
  static void AwaitLeading(const Operator& candidate, Where where = Where::current()) {
    Eventually([&] { return candidate.Metric("leader_election_master_status") == 1; }, kPatience, where);
  }

  std::string KubeconfigWithToken(const std::string& token) {
    return control_plane().WriteFile(fmt::format(R"(
current-context: test
contexts: [{{name: test, context: {{cluster: test, user: test}}}}]
clusters: [{{name: test, cluster: {{server: "{}", certificate-authority: "{}"}}}}]
users: [{{name: test, user: {{token: "{}"}}}}]
)",
                                                 control_plane().Connect().server,
                                                 (control_plane().dir() / "ca.crt").string(), token));
  }

  // All that an operator prints that must refuse to run.
  std::string RefusalWith(const std::string& kubeconfig) {
    Operator& refused = StartOperator({.flags = {"--log-level=warn"}, .await_ready = false, .kubeconfig = kubeconfig});
    EXPECT_EQ(refused.process().Wait(), 1);
    EXPECT_EQ(std::ranges::count(refused.Log(), '\n'), 1) << refused.Log();
    return refused.Log();
  }
};

TEST_F(ProcessTest, KilledInTheMiddleOfAStartItCompletesTheSameGang) {
  Operator& victim = StartOperator({.config = kOneWriteAtATime});
  victim.Pause();
  SubmitLargeGang();
  KillWhen(victim, [&] { return !Pods("train").empty(); });
  ASSERT_THAT(Pods("train"), SizeIs(Lt(kLargeGang)));

  StartOperator();
  AwaitAttempt(1);
  EXPECT_THAT(CreatedPods("train"), SizeIs(kLargeGang));
  EXPECT_THAT(Causes(Status("train")), IsEmpty());
}

TEST_F(ProcessTest, KilledTwiceInTheMiddleOfARestartItCountsOneAndStartsOneGang) {
  Operator& stopping = StartOperator({.config = kOneWriteAtATime});
  SubmitLargeGang();
  const Gang first = AwaitAttempt(1);
  const auto untouched = [&] {
    return std::ranges::count_if(Pods("train"), [](const Pod& pod) { return pod.ready && !pod.deleting; });
  };
  kubelet().ExitOnSigterm(1);
  kubelet().HoldDeletion({.rank = 0});
  stopping.Pause();
  EndContainer(first[7], {.code = 1});
  KillWhen(stopping, [&] { return untouched() < kLargeGang - 2; });
  ASSERT_GT(untouched(), 0);

  Operator& starting = StartOperator({.config = kOneWriteAtATime});
  Eventually([&] { return Pods("train").size() == 1 && untouched() == 0; });
  starting.Pause();
  kubelet().ReleaseDeletion();
  AwaitGone(first[0]);
  KillWhen(starting, [&] { return !Pods("train").empty(); });
  ASSERT_THAT(Pods("train"), SizeIs(Lt(kLargeGang)));

  StartOperator();
  EXPECT_FALSE(ShareAPod(first, AwaitAttempt(2)));
  EXPECT_THAT(CreatedPods("train"), SizeIs(2 * kLargeGang));
  EXPECT_EQ(Status("train")["restarts"].number(), 1);
  EXPECT_THAT(Causes(Status("train")), ElementsAre("WorkerFailed*"));
}

TEST_F(ProcessTest, AnswersProbesLogsJsonAndStopsCleanly) {
  AddGpuNodes("h100", 1);
  Operator& running = StartOperator({.flags = {"--log-format=json"}});
  EXPECT_TRUE(running.Probe("/healthz"));
  EXPECT_FALSE(running.Probe("/other"));
  Submit("train", 1);
  EndContainer(AwaitAttempt(1)[0], {.code = 1, .message = "ValueError: \"a\"\tis not\nb"});
  const Gang gang = AwaitAttempt(2);

  EXPECT_EQ(running.Stop(), 0);
  const Output parsed =
      RunCommand({"jq", "-Rr", R"(fromjson | [.time[-1:], .level, .job, .reason] | join(" "))"}, running.Log());
  EXPECT_EQ(parsed.err, "");
  EXPECT_THAT(parsed.out, HasSubstr("Z warn " + ns() + "/train WorkerFailed\n"));
  EXPECT_EQ(Uids(AwaitReadyPods("train", 1)), Uids(gang));
}

TEST_F(ProcessTest, RunsAsABatchProcess) {
  EXPECT_EQ(sched_getscheduler(StartOperator().process().pid()), SCHED_BATCH);
}

TEST_F(ProcessTest, WrongKubeconfigGivesOneLine) {
  const std::string absent = control_plane().dir() / "absent";
  EXPECT_THAT(RefusalWith(absent), HasSubstr(absent));
  const std::string malformed = control_plane().WriteFile("clusters: [");
  EXPECT_THAT(RefusalWith(malformed), HasSubstr(malformed));
  EXPECT_THAT(RefusalWith(KubeconfigWithToken("wrong")), HasSubstr("credentials"));
}

TEST_F(ProcessTest, MissingPermissionGivesOneLine) {
  const Output token = Kubectl({"create", "token", "default"});
  ASSERT_EQ(token.code, 0) << token.err;
  EXPECT_THAT(RefusalWith(KubeconfigWithToken(std::string(Trim(token.out)))),
              AllOf(HasSubstr("permission"), HasSubstr("pods")));
}

TEST_F(ProcessTest, CarriesOnAfterAnOutageAndLeavesThePodsAlone) {
  const Gang gang = Launch(2, 2);
  control_plane().StopApiServer();
  Operator& latecomer = StartOperator({.await_ready = false});
  Eventually([&] { return latecomer.Probe("/healthz"); });
  EXPECT_FALSE(latecomer.Probe("/readyz"));
  EXPECT_EQ(latecomer.Stop(), 0);
  EXPECT_TRUE(launched().Probe("/healthz"));
  control_plane().StartApiServer();

  LetOperatorCatchUp();
  EXPECT_EQ(Uids(AwaitAttempt(1)), Uids(gang));
  EndContainer(gang[0], {.code = 1});
  AwaitAttempt(2);
}

TEST_F(ProcessTest, WritesNothingWhileNothingChangesForAJob) {
  Launch(2, 1);
  Submit("done", 1);
  EndContainer(AwaitAttempt(1, "done")[0], {});
  AwaitPhase("done", "Complete");
  Submit("paused", 1, "suspend: true");
  AwaitPhase("paused", "Suspended");
  Submit("queued", 2);
  AwaitPhase("queued", "Queued");
  AwaitField("train", "ready", "1/1");
  EXPECT_EQ(launched().Stop(), 0);
  const auto versions = [&] {
    std::string all;
    for (const Value& job : List("TrainJob")) all += job["metadata.resourceVersion"].text() + " ";
    return all;
  };
  const std::string before = versions();

  const Operator& idle = StartOperator();
  const auto writes = [&] {
    const std::string text = idle.Metrics();
    return *FindMetric(text, "rest_client_requests_total") -
           *FindMetric(text, "rest_client_requests_total", {{"method", "GET"}});
  };
  const double at_start = writes();
  // Each new node makes it walk the queue again.
  for (int count = 1; count <= 5; ++count) {
    Patch("Node", "h100-0", fmt::format("metadata: {{labels: {{round: '{}'}}}}", count));
    AddNode(Node(fmt::format("t4-{}", count)).Gpus("t4", 1));
    Eventually([&] { return idle.Metric("shunter_pool_free_devices", {{"pool", "t4"}}) == count; });
  }
  EXPECT_EQ(writes(), at_start);
  EXPECT_EQ(versions(), before);
}

TEST_F(ProcessTest, StandbyTakesOverFromAStoppedLeader) {
  AddGpuNodes("h100", 2);
  Operator& leader = StartCandidate();
  AwaitLeading(leader);
  const Operator& standby = StartCandidate();
  Submit("train", 2);
  const Gang gang = AwaitAttempt(1);
  EXPECT_TRUE(standby.Probe("/readyz"));
  EXPECT_EQ(standby.Metric("leader_election_master_status"), 0);
  EXPECT_FALSE(standby.Metrics().contains("shunter_pool_"));

  const std::string holder = Get("Lease", "shunter")["spec.holderIdentity"].text();
  EXPECT_EQ(leader.Stop(), 0);
  // It gave the Lease up, so nobody waits for that to run out.
  EXPECT_NE(Get("Lease", "shunter")["spec.holderIdentity"].text(), holder);
  AwaitLeading(standby);
  EXPECT_EQ(standby.Metric("shunter_pool_committed_devices"), 16);
  LetOperatorCatchUp();
  EXPECT_EQ(Uids(AwaitAttempt(1)), Uids(gang));
}

TEST_F(ProcessTest, LeaderThatLosesItsLeaseExitsWithAnError) {
  Operator& leader = StartCandidate();
  AwaitLeading(leader);
  Patch("Lease", "shunter", "spec: {holderIdentity: rival, leaseDurationSeconds: 600}");
  EXPECT_EQ(leader.process().Wait(), 1);
  EXPECT_THAT(leader.Log(), HasSubstr("lost the lease"));
  EXPECT_EQ(Get("Lease", "shunter")["spec.holderIdentity"].text(), "rival");
}

TEST_F(ProcessTest, LeaderRidesOutAnOutageLongerThanItsLease) {
  AddGpuNodes("h100", 1);
  Operator& leader = StartCandidate();
  AwaitLeading(leader);
  control_plane().StopApiServer();
  Eventually([&] { return leader.Metric("leader_election_master_status") == 0; });
  EXPECT_FALSE(leader.Metric("shunter_pool_capacity_devices"));
  control_plane().StartApiServer();
  Submit("train", 1);
  AwaitAttempt(1);
}

}  // namespace
}  // namespace shunter::test
