// One leader follows another, at the worst moment.
#include "proxy_fixture.h"

namespace shunter::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

class SuccessionTest : public ProxyFixture {
 protected:
  Operator& StartCandidate(const Proxy& proxy, const std::string& config = "") {
    return StartBehind(proxy, {.config = config, .flags = {"-n", ns()}, .leader_elect = true});
  }
  Operator& StartLeader(const std::string& config = "") {
    Operator& leader = StartCandidate(proxy_, config);
    Eventually([&] { return leader.Metric("leader_election_master_status") == 1; });
    return leader;
  }
  std::string Holder() { return Get("Lease", "shunter")["spec.holderIdentity"].text(); }

  Proxy standbys_proxy_;
};

TEST_F(SuccessionTest, LeaderPausedPastItsLeaseWakesAndWritesNothing) {
  AddGpuNodes("h100", 4);
  Operator& sleeper = StartLeader("maxConcurrentWrites: 1");
  StartCandidate(standbys_proxy_);
  // One create is under way, and two wait in its queue.
  SubmitHalfway(4);
  sleeper.Pause();
  proxy_.Release();

  EndContainer(AwaitAttempt(1)[0], {.code = 1});
  const Gang second = AwaitAttempt(2);
  const int writes = proxy_.writes();
  const std::string successor = Holder();
  sleeper.Resume();

  EXPECT_EQ(sleeper.process().Wait(), 1);
  EXPECT_THAT(sleeper.Log(), HasSubstr("lost the lease"));
  EXPECT_EQ(proxy_.writes(), writes);
  EXPECT_EQ(Holder(), successor);
  EXPECT_EQ(Uids(Pods("train")), Uids(second));
  EXPECT_THAT(CreatedPods("train"), SizeIs(8));
}

TEST_F(SuccessionTest, LeaseIsNotFreedWhileAWriteIsUnderWay) {
  AddGpuNodes("h100", 2);
  Operator& leader = StartLeader();
  SubmitHalfway(2);
  const std::string holder = Holder();

  EXPECT_EQ(leader.Stop(), 0);
  EXPECT_EQ(Holder(), holder);
}

TEST_F(SuccessionTest, NewLeaderWaitsForAPlanThatItsWatchHasNotShown) {
  AddGpuNodes("h100", 1);
  Submit("rival", 1, "suspend: true");
  Operator& leader = StartLeader();
  const Operator& standby = StartCandidate(standbys_proxy_);
  standbys_proxy_.Lag("trainjobs");
  // No pod shows that the seat is taken.
  proxy_.Intercept([](const Call& call, const Proxy::Forward& forward) {
    return CreatesPod(call) ? Refusal(500, "InternalError", "no pods today") : forward();
  });
  Submit("train", 1);
  AwaitPhase("train", "Starting");
  Patch("TrainJob", "rival", "spec: {suspend: false}");
  AwaitPhase("rival", "Queued");

  const int lists = standbys_proxy_.Count("LIST", "trainjobs");
  leader.Stop();
  Eventually([&] { return standbys_proxy_.Count("LIST", "trainjobs") >= lists + 2 || standbys_proxy_.writes() > 0; });
  EXPECT_EQ(standbys_proxy_.writes(), 0);
  EXPECT_EQ(standby.Metric("leader_election_master_status"), 0);

  standbys_proxy_.CatchUp("trainjobs");
  AwaitAttempt(1);
  EXPECT_THAT(CreatedPods("rival"), IsEmpty());
}

}  // namespace
}  // namespace shunter::test
