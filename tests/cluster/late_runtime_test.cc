// The watch of runtimes is behind the watch of jobs.
#include <atomic>
#include <memory>

#include "proxy/proxy.h"
#include "submission.h"

namespace shunter::test {
namespace {

using testing::HasSubstr;

class LateRuntimeTest : public SubmissionTest {
 protected:
  // Leaves the operator's watch with the image "old".
  Operator& StartLagging() {
    AddGpuNodes("h100", 4);
    SetImage("old");
    Operator& started = StartOperator({.kubeconfig = proxy_.kubeconfig()});
    EXPECT_EQ(ImageOfANewJob("first"), "old");
    proxy_.Lag("trainingruntimes");
    return started;
  }
  void SetImage(const std::string& image) { Apply(Runtime("containers: [{name: node, image: " + image + "}]")); }
  void SubmitOwn(const std::string& job, const std::string& more = "") {
    Submit(job, more + kOwnRuntime + Gang(1, kEightH100));
  }
  std::string ImageOf(const std::string& job) { return AwaitReadyPods(job, 1).at(0).trainer()["image"].text(); }
  std::string ImageOfANewJob(const std::string& job) {
    SubmitOwn(job);
    return ImageOf(job);
  }
  // A suspended job needs no read, and its status shows that the operator has seen the jobs before it.
  void AwaitJobsSeen() {
    SubmitOwn("marker", "suspend: true, ");
    AwaitPhase("marker", "Suspended");
  }
  static bool ReadsRuntime(const Call& call) { return call.resource == "trainingruntimes" && !call.name.empty(); }

  Proxy proxy_;
};

TEST_F(LateRuntimeTest, NewJobHasTheEditThatCameBeforeIt) {
  StartLagging();
  SetImage("new");
  EXPECT_EQ(ImageOfANewJob("second"), "new");
}

TEST_F(LateRuntimeTest, NewJobHasTheEditToAClusterRuntime) {
  const auto set_image = [&](const std::string& image) {
    std::string runtime = Runtime("containers: [{name: node, image: " + image + "}]");
    Apply(runtime.insert(runtime.find("TrainingRuntime"), "Cluster"));
  };
  set_image("old");
  StartLagging();
  proxy_.Lag("clustertrainingruntimes");
  set_image("new");
  Submit("second", "runtimeRef: {name: own}, " + Gang(1, kEightH100));
  EXPECT_EQ(ImageOf("second"), "new");
}

TEST_F(LateRuntimeTest, ResumedJobHasTheEditThatCameWhileItWasSuspended) {
  StartLagging();
  SubmitOwn("second", "suspend: true, ");
  AwaitPhase("second", "Suspended");
  SetImage("new");
  Patch("TrainJob", "second", "spec: {suspend: false}");
  EXPECT_EQ(ImageOf("second"), "new");
}

TEST_F(LateRuntimeTest, ReadThatBeganBeforeAJobDoesNotSpeakForIt) {
  StartLagging();
  const auto answered = std::make_shared<std::atomic_bool>(false);
  const auto released = std::make_shared<std::atomic_bool>(false);
  proxy_.Intercept([answered, released](const Call& call, const Proxy::Forward& forward) {
    const kube::Response response = forward();
    if (ReadsRuntime(call) && !answered->exchange(true)) Eventually([&] { return released->load(); });
    return response;
  });
  SubmitOwn("second");
  Eventually([&] { return answered->load(); });
  SetImage("new");
  SubmitOwn("third");
  AwaitJobsSeen();
  *released = true;
  EXPECT_EQ(ImageOf("third"), "new");
}

TEST_F(LateRuntimeTest, JobsThatComeDuringAReadShareTheNext) {
  StartLagging();
  proxy_.Hold(ReadsRuntime);
  SubmitOwn("second");
  Eventually([&] { return proxy_.held() == 1; });
  const int reads = proxy_.Count("GET", "trainingruntimes");
  for (const char* job : {"third", "fourth"}) SubmitOwn(job);
  AwaitJobsSeen();
  proxy_.Release();
  for (const char* job : {"second", "third", "fourth"}) AwaitPhase(job, "Running");
  EXPECT_EQ(proxy_.Count("GET", "trainingruntimes"), reads + 1);
}

TEST_F(LateRuntimeTest, JobThatWaitsForAReadIsNotGivenItsNamesakesPlace) {
  StartLagging();
  Submit("second", kOwnRuntime + Gang(4, kEightH100));
  AwaitReason("second", "InsufficientCapacity");
  // A relist shows the one job in the other's place, with no pass between them.
  proxy_.Hold(ReadsRuntime);
  proxy_.Lag("trainjobs");
  Delete("TrainJob", "second");
  SetImage("new");
  SubmitOwn("second");
  proxy_.ExpireAtNextEvent("trainjobs");
  proxy_.CatchUp("trainjobs");
  Eventually([&] { return proxy_.held() == 1; });

  Delete("TrainJob", "first");
  Eventually([&] { return Pods("first").empty(); });
  AwaitJobsSeen();
  EXPECT_FALSE(Status("second").exists());
  proxy_.Release();
  EXPECT_EQ(ImageOf("second"), "new");
}

TEST_F(LateRuntimeTest, JobThatCameBeforeTheLeaderWaitsForNoRead) {
  const auto reads = std::make_shared<std::atomic_int>(0);
  proxy_.Intercept([reads](const Call& call, const Proxy::Forward& forward) {
    if (ReadsRuntime(call)) ++*reads;
    return forward();
  });
  AddGpuNodes("h100", 2);
  SetImage("old");
  SubmitOwn("first");
  StartOperator({.kubeconfig = proxy_.kubeconfig()});
  AwaitPhase("first", "Running");
  EXPECT_EQ(*reads, 0);
  SubmitOwn("second");
  AwaitPhase("second", "Running");
  EXPECT_EQ(*reads, 1);
}

TEST_F(LateRuntimeTest, RoleThatMayNotGetRuntimesStillStartsJobsAndIsToldWhy) {
  const Operator& started = StartLagging();
  proxy_.Intercept([](const Call& call, const Proxy::Forward& forward) {
    return ReadsRuntime(call) ? Refusal(403, "Forbidden", "may not get trainingruntimes") : forward();
  });
  EXPECT_EQ(ImageOfANewJob("second"), "old");
  EXPECT_THAT(started.Log(), HasSubstr("may not get trainingruntimes"));
}

}  // namespace
}  // namespace shunter::test
