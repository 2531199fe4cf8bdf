#include "base/text.h"
#include "gang_fixture.h"

namespace shunter::test {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr const char* kGpu = "nvidia.com/gpu";
constexpr const char* kSlice = "nvidia.com/mig-1g.10gb";

class MetricsTest : public GangFixture {
 protected:
  void AddForeignPod(const std::string& name, const std::string& node, const std::string& resource, int count) {
    Apply(fmt::format(R"(
apiVersion: v1
kind: Pod
metadata: {{name: {}}}
spec: {{nodeName: {}, restartPolicy: Never, containers: [{{name: node, image: other, resources: {{limits: {{{}: {}}}}}}}]}}
)",
                      name, node, resource, count));
  }

  // Compares the gauges with a count of `resource` over the nodes whose names start with `prefix`, and their pods.
  void ExpectRecount(const std::string& text, const std::string& accelerator, const std::string& prefix,
                     const std::string& resource) {
    std::map<std::string, int64_t> count = {{"committed_devices", 0}, {"foreign_devices", 0}};
    const std::vector<Value> pods = List("Pod");
    for (const Value& node : List("Node")) {
      const std::string name = node["metadata.name"].text();
      if (!name.starts_with(prefix)) continue;
      int64_t idle = std::stoi(node["status.allocatable"].Key(resource).text());
      for (const Value& object : pods) {
        const Pod pod = Pod::From(object);
        if (pod.node != name || !pod.live()) continue;
        const int64_t held = ParseInteger(pod.trainer()["resources.limits"].Key(resource).text()).value_or(0);
        count[pod.job.empty() ? "foreign_devices" : "committed_devices"] += held;
        idle -= held;
      }
      const bool cordoned = node["spec.unschedulable"].exists();
      count[cordoned ? "unavailable_devices" : "free_devices"] += idle;
      if (!cordoned) count["largest_free_block"] = std::max(count["largest_free_block"], idle);
    }
    count["capacity_devices"] = count["free_devices"] + count["committed_devices"] + count["foreign_devices"];
    for (const auto& [gauge, devices] : count) {
      EXPECT_EQ(FindMetric(text, "shunter_pool_" + gauge, {{"accelerator", accelerator}}), devices)
          << gauge << " of " << accelerator;
    }
  }

  static void ExpectValid(const std::string& text) {
    const Output check = RunCommand({control_plane().Program("promtool"), "check", "metrics"}, text);
    EXPECT_EQ(check.code, 0) << check.out << check.err;
  }
};

TEST_F(MetricsTest, PoolGaugesEqualARecountAlsoAfterARestart) {
  AddGpuNodes("h100", 5);
  AddNode(Node("sliced").Gpus("a100-80gb", 4).MixedMig({{"1g.10gb", 14}}, 2));
  Cordon("h100-4");
  AddForeignPod("notebook", "h100-0", kGpu, 3);
  AddForeignPod("inference", "sliced", kSlice, 2);
  AddForeignPod("ended", "h100-1", kGpu, 1);
  EndContainer(GetPod("ended"), {});
  Operator& first = StartOperator();
  Submit("llama", 2, "", "{type: h100, count: 6}");
  Submit("bert", 3, "", "{mig: 1g.10gb}");
  Submit("whisper", 1, "", "{type: a100, count: 1}");
  AwaitAttempt(1, "llama");
  AwaitAttempt(1, "bert");
  EndContainer(AwaitAttempt(1, "whisper")[0], {});
  AwaitPhase("whisper", "Complete");
  Submit("mixtral", 3);
  AwaitPhase("mixtral", "Queued");

  const auto expect_true = [&](const std::string& text) {
    ExpectValid(text);
    ExpectRecount(text, "h100", "h100-", kGpu);
    ExpectRecount(text, "a100-80gb", "sliced", kGpu);
    ExpectRecount(text, "a100-80gb-mig-1g.10gb", "sliced", kSlice);
    EXPECT_EQ(FindMetric(text, "shunter_pool_committed_devices", {{"pool", "h100"}, {"tier", "guaranteed"}}), 12);
    EXPECT_EQ(FindMetric(text, "shunter_pool_pending_devices", {{"pool", "h100"}}), 24);
    for (const auto& [phase, jobs] : {std::pair("Running", 2), {"Queued", 1}, {"Complete", 1}, {"Failed", 0}}) {
      EXPECT_EQ(FindMetric(text, "shunter_trainjobs", {{"namespace", ns()}, {"phase", phase}}), jobs) << phase;
    }
    for (const char* name : {"llama", "bert", "whisper", "mixtral", "notebook"})
      EXPECT_THAT(text, Not(HasSubstr(name)));
  };
  expect_true(first.Metrics());
  first.Kill();
  expect_true(StartOperator().Metrics());
}

TEST_F(MetricsTest, CountersStartAtZeroAndCountEachEventOnce) {
  AddGpuNodes("h100", 1);
  AddGpuNodes("a100-80gb", 2);
  const Operator& running = StartOperator();
  const std::string fresh = running.Metrics();
  ExpectValid(fresh);
  for (const char* counter :
       {"shunter_fallbacks_total", "shunter_restarts_total", "shunter_evictions_total",
        "shunter_worker_deletions_total", "shunter_queue_wait_seconds_count", "shunter_recovery_seconds_count"}) {
    EXPECT_EQ(FindMetric(fresh, counter), 0) << counter;
  }

  Submit("train", 2, "", "{type: h100, count: 8}, {type: a100, count: 8}");
  EndContainer(AwaitAttempt(1)[0], {.code = 1});
  const Gang second = AwaitAttempt(2);
  Eventually([&] { return running.Metric("shunter_recovery_seconds_count") == 1; });
  EXPECT_EQ(running.Metric("shunter_fallbacks_total"), 1);
  Evict(second[0]);
  AwaitAttempt(3);
  Eventually([&] { return running.Metric("shunter_recovery_seconds_count") == 2; });

  const std::string text = running.Metrics();
  const auto expect_count = [&](const char* counter, const char* reason, int count) {
    EXPECT_EQ(FindMetric(fresh, counter, {{"reason", reason}}), 0) << counter << ' ' << reason;
    EXPECT_EQ(FindMetric(text, counter, {{"reason", reason}}), count) << counter << ' ' << reason;
  };
  expect_count("shunter_restarts_total", "WorkerFailed", 1);
  expect_count("shunter_restarts_total", "Evicted", 1);
  expect_count("shunter_evictions_total", "Evicted", 1);
  expect_count("shunter_worker_deletions_total", "WorkerFailed", 2);
  EXPECT_EQ(FindMetric(text, "shunter_restarts_total"), 2);
  EXPECT_EQ(FindMetric(text, "shunter_queue_wait_seconds_count"), 1);
}

TEST_F(MetricsTest, DeviceSecondsGrowOnlyWhileDevicesAreHeld) {
  const Time before = kube::WallTime();
  const Gang gang = Launch(2, 2);
  const Labels labels = {{"namespace", ns()}, {"tier", "guaranteed"}, {"pool", "h100"}, {"accelerator", "h100"}};
  const auto charged = [&] { return launched().Metric("shunter_device_seconds_total", labels).value_or(0); };
  Eventually([&] { return charged() >= 8; });
  for (const Pod& pod : gang) EndContainer(pod, {});
  AwaitPhase("train", "Complete");
  Eventually([&] { return launched().Metric("shunter_pool_free_devices") == 16; });

  const double total = charged();
  EXPECT_LE(total, 16 * std::chrono::duration<double>(kube::WallTime() - before).count());
  LetOperatorCatchUp();
  EXPECT_EQ(charged(), total);
}

}  // namespace
}  // namespace shunter::test
