// Elastic sizes and the memory of bad nodes, through the real schema and the command line.
#include "../command_fixture.h"

namespace shunter::test {
namespace {

using testing::HasSubstr;

class GoodputTest : public CommandFixture {
 protected:
  Output ApplyElastic(const std::string& policy) {
    return Kubectl({"apply", "-f",
                    control_plane().WriteFile(fmt::format(R"(
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {{name: wide}}
spec:
  trainer: {{command: [train], elasticPolicy: {{{}}}}}
  placement: {{accelerators: [{{type: h100, count: 8}}], settleSeconds: 1}}
)",
                                                          policy))});
  }

  void AwaitSize(const std::string& ready) {
    Eventually([&] { return Status("wide")["ready"].text() == ready && Status("wide")["phase"].text() == "Running"; });
  }
};

TEST_F(GoodputTest, ApiServerRefusesSizesThatDoNotAddUp) {
  EXPECT_THAT(ApplyElastic("minNodes: 3, maxNodes: 2").err, HasSubstr("elasticPolicy.maxNodes: Invalid value"));
  EXPECT_THAT(ApplyElastic("minNodes: 1, maxNodes: 4, step: 2").err, HasSubstr("must divide maxNodes - minNodes"));
  EXPECT_THAT(ApplyElastic("minNodes: 1, maxNodes: 400").err, HasSubstr("raise step"));
}

TEST_F(GoodputTest, BorrowedWorkersLeaveAQuotaToAGuaranteedJob) {
  AddGpuNodes("h100", 4);
  AddQuota("requests.nvidia.com/gpu: 24");
  StartOperator();
  ASSERT_EQ(ApplyElastic("minNodes: 1, maxNodes: 4").err, "");
  AwaitSize("3/3");
  Submit("mate", Gang(1, kEightH100));
  AwaitPhase("mate", "Running");
  AwaitSize("2/2");
}

TEST_F(GoodputTest, JobShrinksForALostNodeWhichIsRememberedUntilItIsForgiven) {
  AddGpuNodes("h100", 2);
  StartOperator();
  ASSERT_EQ(ApplyElastic("minNodes: 1, maxNodes: 2").err, "");
  AwaitSize("2/2");
  const std::string node = Pods("wide").at(0).node;
  Kubectl({"delete", "node", node});
  AwaitSize("1/1");
  AddNode(sim::Node(node).Gpus("h100"));
  Eventually([&] { return Shunter({"nodes"}).out.contains("RecentFaults"); });
  EXPECT_THAT(Kubectl({"get", "nodefaults", node}).out, HasSubstr("NodeLost"));
  AwaitSize("2/2");
  EXPECT_THAT(Shunter({"explain", "wide"}).out,
              testing::AllOf(HasSubstr("Goodput:"), HasSubstr("1 to 2 workers, with 1 borrowed")));
  EXPECT_THAT(Shunter({"queue", "-o", "csv"}).out, testing::EndsWith(",1,2,false\n"));

  EXPECT_THAT(Shunter({"nodes", "forgive", node}, Editor()).err, HasSubstr("forbidden"));
  EXPECT_THAT(Shunter({"nodes", "forgive", ""}).err, HasSubstr("NODE is empty"));
  EXPECT_EQ(Shunter({"nodes", "forgive", node}).out, "node/" + node + " forgiven\n");
  EXPECT_EQ(Status("wide")["restarts"].number(), 0);
  EXPECT_THAT(Shunter({"nodes", "forgive", node}).err, HasSubstr("no fault of a node"));
}

}  // namespace
}  // namespace shunter::test
