// Suspension and the deadline.
#include "object_fixture.h"

namespace shunter::faults {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

using LifetimeTest = ObjectFixture;

TEST_F(LifetimeTest, JobSubmittedSuspendedHoldsNothing) {
  AddGpuNodes("h100", 1);
  StartOperator();
  Submit("train", Gang(1) + ", suspend: true");
  AwaitPhase("train", "Suspended");
  Submit("other", Gang(1));
  AwaitPhase("other", "Running");

  SetSuspended("train", false);
  EXPECT_THAT(Conditions(AwaitPhase("train", "Queued")), IsEmpty());
  EXPECT_THAT(CreatedPods("train"), IsEmpty());
}

TEST_F(LifetimeTest, QuickResumeWaitsForTheOldWorkers) {
  const Workers first = Launch(4, 2);
  SetKubelets({.hold_deletion = true});
  SetSuspended("train", true);
  AwaitDeleting(first[0]);
  SetSuspended("train", false);
  LetOperatorCatchUp();
  EXPECT_THAT(CreatedPods("train"), SizeIs(2));
  SetKubelets({});
  AwaitAttempt(2);
}

TEST_F(LifetimeTest, DeadlineFailsRunningAndQueuedJobs) {
  AddGpuNodes("h100", 1);
  StartOperator();
  Submit("train", Gang(1) + ", activeDeadlineSeconds: 3");
  Submit("too-big", Gang(2) + ", activeDeadlineSeconds: 1");
  for (const char* job : {"train", "too-big"}) {
    const Value status = AwaitPhase(job, "Failed");
    EXPECT_EQ(status["reason"].text(), "DeadlineExceeded");
    EXPECT_THAT(Conditions(status), ElementsAre("Failed=True"));
  }
  Eventually([&] { return Pods("train").empty(); });
}

}  // namespace
}  // namespace shunter::faults
