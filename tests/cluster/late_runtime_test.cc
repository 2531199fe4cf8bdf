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
    AddGpuNodes("h100", 3);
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
  static bool ReadsRuntime(const Call& call) { return call.resource == "trainingruntimes" && !call.name.empty(); }

  Proxy proxy_;
};

TEST_F(LateRuntimeTest, NewJobHasTheEditThatCameBeforeIt) {
  StartLagging();
  SetImage("new");
  EXPECT_EQ(ImageOfANewJob("second"), "new");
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
  // It needs no read, and its status shows that the operator has seen the job before it.
  SubmitOwn("marker", "suspend: true, ");
  AwaitPhase("marker", "Suspended");
  *released = true;
  EXPECT_EQ(ImageOf("third"), "new");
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
