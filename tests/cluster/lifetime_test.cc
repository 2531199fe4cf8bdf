// Suspension, the deadline, the TTL and deletion.
#include "gang_fixture.h"

namespace shunter::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

using LifetimeTest = GangFixture;

TEST_F(LifetimeTest, SuspendStopsTheGangAndResumeStartsItAgain) {
  const Gang first = Launch(2, 2);
  EXPECT_THAT(Conditions(Status("train")), IsEmpty());
  kubelet().ExitOnSigterm(0);
  Patch("TrainJob", "train", "spec: {suspend: true}");
  Eventually([&] { return Pods("train").empty(); });
  LetOperatorCatchUp();
  const Value suspended = Status("train");
  EXPECT_EQ(suspended["phase"].text(), "Suspended");
  EXPECT_THAT(Conditions(suspended), ElementsAre("Suspended=True"));
  EXPECT_EQ(suspended["jobsStatus.0.suspended"].number(), 1);

  Patch("TrainJob", "train", "spec: {suspend: false}");
  EXPECT_FALSE(ShareAPod(first, AwaitAttempt(2)));
  const Value resumed = Status("train");
  EXPECT_THAT(Conditions(resumed), IsEmpty());
  EXPECT_EQ(resumed["restarts"].number(), 0);
  EXPECT_EQ(resumed["observedGeneration"].number(), 3);
}

TEST_F(LifetimeTest, TtlDeletesAFinishedJobWithItsObjects) {
  const Gang gang = Launch(1, 1, "ttlSecondsAfterFinished: 0");
  LetOperatorCatchUp();
  ASSERT_TRUE(Get("TrainJob", "train").exists());
  EndContainer(gang[0], {});
  Eventually([&] { return !Get("TrainJob", "train").exists() && Pods("train").empty(); });
  Eventually([&] { return !Get("Service", "train").exists(); });
}

TEST_F(LifetimeTest, DeletedJobHoldsItsDevicesUntilItsPodsAreGone) {
  const Gang gang = Launch(2, 2);
  Submit("next", 2);
  kubelet().HoldDeletion();
  Delete("TrainJob", "train");
  for (const Pod& pod : gang) AwaitDeleting(pod);
  LetOperatorCatchUp();
  EXPECT_EQ(Status("next")["phase"].text(), "Queued");
  kubelet().ReleaseDeletion();
  AwaitAttempt(1, "next");
  EXPECT_THAT(CreatedPods("train"), SizeIs(2));
}

TEST_F(LifetimeTest, ForegroundDeletionCreatesNothingNew) {
  Launch(2, 2);
  api().Delete("TrainJob", ns(), "train", {{"propagationPolicy", "Foreground"}});
  Eventually([&] { return !Get("TrainJob", "train").exists() && Pods("train").empty(); });
  EXPECT_THAT(CreatedPods("train"), SizeIs(2));
}

TEST_F(LifetimeTest, OrphanedPodsRunOnAndCountAsForeign) {
  const Gang gang = Launch(2, 2);
  api().Delete("TrainJob", ns(), "train", {{"propagationPolicy", "Orphan"}});
  Eventually([&] { return !Get("TrainJob", "train").exists(); });
  LetOperatorCatchUp();
  EXPECT_EQ(Uids(AwaitReadyPods("train", 2)), Uids(gang));
  EXPECT_EQ(launched().Metric("shunter_pool_foreign_devices", {{"pool", "h100"}}), 16);
  EXPECT_EQ(launched().Metric("shunter_pool_committed_devices", {{"pool", "h100"}}), 0);
}

TEST_F(LifetimeTest, JobRecreatedUnderItsNameStartsAfreshAfterTheOldPods) {
  EndContainer(Launch(4, 2)[0], {.code = 1});
  const Gang old = AwaitAttempt(2);
  kubelet().HoldDeletion();
  Delete("TrainJob", "train");
  Submit("train", 2);
  AwaitField("train", "reason", "WaitingForCleanup");
  LetOperatorCatchUp();
  EXPECT_EQ(Uids(Pods("train")), Uids(old));
  kubelet().ReleaseDeletion();

  EXPECT_FALSE(ShareAPod(old, AwaitAttempt(1)));
  const Value job = Get("TrainJob", "train");
  EXPECT_THAT(Causes(job["status"]), IsEmpty());
  EXPECT_EQ(Get("Service", "train")["metadata.ownerReferences.0.uid"].text(), job["metadata.uid"].text());
}

}  // namespace
}  // namespace shunter::test
