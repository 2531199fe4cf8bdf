// The operator with the chart's role and configuration. tests/chart/ covers what Helm does.

#include "support/chart.h"

#include <regex>

#include "support/cluster_test.h"

namespace shunter::test {
namespace {

using testing::HasSubstr;

class ChartTest : public ClusterTest {
 protected:
  static std::string ConfigFor(const std::string& values) {
    return RenderChart("config.yaml", values).at(0)["data"].Key("config.yaml").text();
  }

  std::string CanOperator(const std::string& verb, const std::string& resource) {
    return RunCommand({control_plane().Program("kubectl"), "--kubeconfig", OperatorAccount::Get().kubeconfig(),
                       "--cache-dir", control_plane().dir() / "kubectl-cache", "-n", ns(), "auth", "can-i", verb,
                       resource})
        .out;
  }
};

TEST_F(ChartTest, TheOperatorsAccountIsNoAdministrator) {
  EXPECT_EQ(CanOperator("create", "pods"), "yes\n");
  EXPECT_EQ(CanOperator("update", "leases/shunter"), "yes\n");
  EXPECT_EQ(CanOperator("update", "leases/another"), "no\n");
  EXPECT_EQ(CanOperator("list", "secrets"), "no\n");
  EXPECT_EQ(CanOperator("patch", "nodes"), "no\n");
  EXPECT_EQ(CanOperator("update", "trainjobs"), "no\n");
  EXPECT_EQ(CanOperator("delete", "clustertrainingruntimes"), "no\n");
  EXPECT_EQ(CanOperator("watch", "acceleratorreservations"), "yes\n");
  EXPECT_EQ(CanOperator("update", "acceleratorreservations"), "no\n");
  EXPECT_EQ(CanOperator("update", "acceleratorpools"), "no\n");
  EXPECT_EQ(CanOperator("update", "teams"), "no\n");
}

TEST_F(ChartTest, ValuesReachTheOperator) {
  Delete("ClusterTrainingRuntime", "torch-distributed");
  AddNode(Node("lab-0").Gpus("ACME-Z9"));
  StartOperator({.config = ConfigFor(R"(
config:
  unreachableWaitSeconds: 0
  coolDownSeconds: 30
  avoidNodeSeconds: 300
  stuckAfterSeconds: 120
  holdAfterSeconds: 2147483647
  autoscaleDiscoveredPools: true
  scaleUpTimeoutSeconds: 1200
  stockOutWaitSeconds: 0
  maxConcurrentWrites: 64
  catalogue:
    models: [{name: zed, memory: 48Gi, migUnits: 4, labels: {nvidia: [ACME-Z9]}}]
    tpus: [{name: tpu-next, aliases: [next], label: tpu-next-slice, topologies: [2x2], maxChips: 64, largestHost: 8}]
)"),
                 .flags = {"--namespace", ns()},
                 .leader_elect = true});
  Apply(R"(
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {name: job}
spec:
  placement: {accelerators: [{type: zed}]}
)");
  EXPECT_EQ(AwaitPhase("job", "Running")["placement.accelerator"].text(), "zed");
}

TEST_F(ChartTest, AScrapeHasEveryMetricOfTheAlertsAndTheDashboard) {
  AddGpuNodes("h100", 2);
  Apply(R"(
apiVersion: shunter.dev/v1alpha1
kind: AcceleratorPool
metadata: {name: priced}
spec: {nodeSelector: {kubernetes.io/os: linux}, costPerDeviceHour: "2"}
)");
  const Operator& running = StartOperator();
  ApplyFile("examples/fallback.yaml");
  AwaitPhase("llama", "Running");

  const std::string values = "monitoring: {prometheusRule: {enabled: true}, dashboard: {enabled: true}}";
  std::vector<std::string> queries;
  for (const Value& rule : RenderChart("prometheus-rule.yaml", values).at(0)["spec.groups.0.rules"].items()) {
    queries.push_back(rule["expr"].text());
  }
  const Value dashboard =
      ParseYaml(RenderChart("dashboard.yaml", values).at(0)["data"].Key("shunter.json").text()).at(0);
  for (const Value& panel : dashboard["panels"].items()) {
    for (const Value& target : panel["targets"].items()) queries.push_back(target["expr"].text());
  }
  ASSERT_THAT(queries, testing::Contains(HasSubstr("$__range")));

  // Of the words with an underscore, only functions are followed by a bracket, and only Grafana's start with one.
  const std::regex metric(R"(\b[a-z]+(_[a-z]+)+\b(?!\())");
  const std::string scrape = running.Metrics();
  for (const std::string& query : queries) {
    const std::vector<std::string> names(std::sregex_token_iterator(query.begin(), query.end(), metric), {});
    EXPECT_FALSE(names.empty()) << query;
    for (const std::string& name : names) EXPECT_TRUE(FindMetric(scrape, name)) << name << " in " << query;
  }
}

}  // namespace
}  // namespace shunter::test
