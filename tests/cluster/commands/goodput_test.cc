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
}

TEST_F(GoodputTest, JobShrinksForALostNodeAndGrowsBackOnceThatIsForgiven) {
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
  EXPECT_THAT(Shunter({"explain", "wide"}).out, HasSubstr("Goodput:"));

  EXPECT_THAT(Shunter({"nodes", "forgive", node}, Editor()).err, HasSubstr("forbidden"));
  EXPECT_THAT(Shunter({"nodes", "forgive", ""}).err, HasSubstr("NODE is empty"));
  EXPECT_EQ(Shunter({"nodes", "forgive", node}).out, "node/" + node + " forgiven\n");
  AwaitSize("2/2");
  EXPECT_EQ(Status("wide")["restarts"].number(), 0);
  EXPECT_THAT(Shunter({"nodes", "forgive", node}).err, HasSubstr("no fault of a node"));
}

}  // namespace
}  // namespace shunter::test
