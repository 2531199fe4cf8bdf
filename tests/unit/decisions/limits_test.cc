// The limits of docs/security.md, and the guards between namespaces that need no cluster.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "api/codec/codec.h"
#include "api/scale_event.h"
#include "cli/render_command.h"
#include "support.h"
#include "support/process.h"

namespace shunter::test {
namespace {

using testing::HasSubstr;

constexpr const char* kOneContainer = "containers: [{name: node, image: base}]";

// `item` may hold a '#', which becomes its number.
std::string Repeated(const std::string& item, int count, const std::string& separator = ",") {
  const size_t mark = item.find('#');
  std::string list;
  for (int i = 0; i < count; ++i) {
    list += mark == std::string::npos ? item : item.substr(0, mark) + std::to_string(i) + item.substr(mark + 1);
    list += separator;
  }
  return list;
}

std::string RuntimeOfJobs(const std::string& others, const std::string& more = "") {
  return fmt::format(
      "{{apiVersion: trainer.kubeflow.org/v1alpha1, kind: ClusterTrainingRuntime, metadata: {{name: "
      "torch-distributed}}, "
      "spec: {{template: {{spec: {{replicatedJobs: [{{name: node, template: {{spec: {{template: {{spec: "
      "{{{}}}}}}}}}}}, "
      "{}], {}}}}}}}}}\n---\n",
      kOneContainer, others, more);
}

std::string OtherJob(const std::string& members, const std::string& spec = "") {
  return "{" + members + ", template: {spec: {template: {spec: {" + kOneContainer + "}}, " + spec + "}}}";
}

std::string WithPatterns(const std::string& patterns) {
  return RuntimeOfJobs(
      "", "failurePolicy: {rules: [{action: FailJobSet, onJobFailureMessagePatterns: [" + patterns + "]}]}");
}

// With 512 MiB of address space, and enough CPU time for a slow machine but not for work that grows with a square.
Output RenderCapped(const std::string& input, const char* format = "yaml") {
  return RunCommand(
      {"sh", "-c", R"(ulimit -v 524288 && ulimit -t 60 && exec "$0" render -f - -o "$1")", SHUNTER_BINARY, format},
      input);
}

TEST(CappedRenderTest, RefusesWhatPassesALimitInOneLine) {
  const std::string text(600'000, 'x');
  const std::string hundred_jobs = RuntimeOfJobs(Repeated(OtherJob("name: j#"), 99));
  const Cases cases = {
      {Job("trainer: {numNodes: 10001}"), "must be at most 10000"},
      {RuntimeOfJobs(OtherJob("name: a, replicas: 10000", "parallelism: 10000")), "the most is 10000"},
      {RuntimeOfJobs(Repeated(OtherJob("name: j#, replicas: 10000", "parallelism: 0"), 99)), "the most is 10000"},
      {RuntimeOfJobs(Repeated("0", 400'000)), "values, and the most is 10000"},
      {Job(Choices(Repeated("{env: [" + Repeated("{name: V#}", 1000) + "]}", 8))), "values, and the most is 10000"},
      {Job("trainer: {args: [" + text + ", " + text + "]}"), "bytes of text, and the most is 1048576"},
      {Job("trainer: {numNodes: 10000, args: [" + text + "]}"), "the output would pass 256 MiB"},
      {Job("", "name: a, annotations: {shunter.dev/accelerators: '" + Repeated("a", 400'000) + "'}"), "at most 8"},
      {hundred_jobs + Job("annotations: {a: " + text + "}"), "more than 4 MiB"},
      {hundred_jobs + Job("podSpecOverrides: [{targetJobs: [" + Repeated("{name: j#}", 99) +
                          "], serviceAccountName: " + text + "}]"),
       "more than 4 MiB"},
      {Runtime("spec: {" + std::string(kOneContainer) + ", initContainers: [" +
               Repeated("{resources: {limits: {a/r#: 1}}}", 65) + "]}"),
       "65 kinds of resource"},
      {WithPatterns(Repeated("pattern", 1000)), "4096 characters together"},
      {WithPatterns(R"('\pL{300}')"), "pattern too large"},
      {R"({"apiVersion": "trainer.kubeflow.org/v1alpha1", "kind": "TrainJobList", "items": [)" +
           Repeated(R"({"metadata": {"name": "j#"}})", 100'000) + "{}]}",
       "more than 10000 of its kind"},
      {"a: " + std::string(8'000'000, '['), "punctuation marks"},
      {"[" + Repeated("a", 4'000'000) + "]", "punctuation marks"},
      {"[" + Repeated("0", 4'000'000) + "0]", "more than 1000000 values"},
      {std::string(1'000'000, '['), "nested more than 100 deep"},
      {"a: &a [" + Repeated("0", 1000) + "]\nb: &b [" + Repeated("*a", 1000) + "]\nc: [" + Repeated("*b", 1000) + "]",
       "more than 1000000 values"},
      {std::string(33 << 20, ' '), "larger than 32 MiB"},
  };
  for (const auto& [input, message] : cases) {
    const Output output = RenderCapped(input);
    EXPECT_EQ(output.code, 1) << message;
    EXPECT_THAT(output.err, HasSubstr(message));
    EXPECT_EQ(output.err.find('\n'), output.err.size() - 1) << message;
  }
}

TEST(CappedRenderTest, TakesWhatIsJustWithinTheLimits) {
  const Output gang = RenderCapped(Job("trainer: {numNodes: 10000}, " + Choices("{type: h100, count: 8}")), "json");
  EXPECT_EQ(gang.code, 0) << gang.err;
  EXPECT_TRUE(gang.out.contains("train-node-0-9999-"));

  const std::string variables = "env: [" + Repeated("{name: V#}", 4900) + "]";
  const Output merged =
      RenderCapped(Runtime("spec: {containers: [{name: node, image: a}, {name: side, image: b, " + variables + "}]}") +
                   Job("podSpecOverrides: [{targetJobs: [" + Repeated("{name: node}", 40) +
                       "], containers: [{name: side, " + variables + "}]}]"));
  EXPECT_EQ(merged.code, 0) << merged.err;
}

TEST(LimitsTest, JobThatIsTooLargeStillTellsWhoseItIsAndWhenItEnds) {
  auto object = Yaml(Job("managedBy: example.com/other, activeDeadlineSeconds: 5")).json();
  object["spec"]["after"] = std::vector<int>(10'000);
  const api::TrainJob job = api::DecodeTrainJob(object);
  EXPECT_THAT(job.errors.at(0).ToString(), HasSubstr("spec: holds 10004 values"));
  EXPECT_EQ(job.spec.managed_by, "example.com/other");
  EXPECT_EQ(job.spec.active_deadline_seconds, 5);
  EXPECT_TRUE(job.spec.after.empty());
}

TEST(LimitsTest, StatusThatWouldUnpackToFarMoreIsUnreadable) {
  const auto refusal = [](const char* key, const nlohmann::json& value) {
    nlohmann::json object;
    object["status"]["internal"][key] = value;
    return api::DecodeTrainJob(object).unreadable_status.value_or(api::FieldError{}).ToString();
  };
  EXPECT_EQ(refusal("plan", std::string(253, 'n') + "*10000"), "");
  EXPECT_THAT(refusal("plan", std::string(254, 'n') + "*10000"), HasSubstr("malformed"));
  EXPECT_THAT(refusal("succeeded", "0-10000,0-10000"), HasSubstr("malformed"));
  EXPECT_THAT(refusal("victims", std::vector<int>(100'000)), HasSubstr("the most is 100000"));
}

TEST(LimitsTest, SnapshotThatIsTooLargeIsNotOpened) {
  const auto opens = [](int values) {
    // After each map the parser looks through the whole list that holds it, so each has a list of its own.
    return api::ThawRuntime({R"({"a": [)" + Repeated("[{}]", 4'000) + Repeated("0", values - 8'003) + "0]}"})
        .has_value();
  };
  EXPECT_TRUE(opens(10'000));
  EXPECT_FALSE(opens(10'001));
}

TEST(IsolationTest, SpotJobsGracePeriodIsAnHourAtMost) {
  const std::string slow = "podSpecOverrides: [{targetJobs: [{name: node}], terminationGracePeriodSeconds: 3601}]";
  EXPECT_EQ(Yaml(TryRender(Job(slow)).value().output)["items.1.spec.terminationGracePeriodSeconds"].number(), 3601);
  const cli::Rendered rendered =
      TryRender(Job(slow + ", placement: {tier: Spot, accelerators: [{type: h100}]}")).value();
  EXPECT_EQ(Yaml(rendered.output)["items.1.spec.terminationGracePeriodSeconds"].number(), 3600);
  EXPECT_THAT(rendered.warnings.at(0), HasSubstr("terminationGracePeriodSeconds above 3600"));
}

TEST(IsolationTest, WorkersAreNotDrawnToAnotherNamespacesJobOfTheirName) {
  const std::string job = Job("trainer: {numNodes: 2}, placement: {sameTopology: zone}", "name: train, uid: u");
  const Value term =
      Yaml(cli::RenderFiles({{"in.yaml", job}}, {.json = true}, BuiltIn())
               .value()
               .output)["items.1.spec.affinity.podAffinity.requiredDuringSchedulingIgnoredDuringExecution.0"];
  EXPECT_EQ(term["labelSelector.matchExpressions"].Find("key", "jobset.sigs.k8s.io/jobset-uid")["values"].text(),
            R"(["u"])");
}

TEST(IsolationTest, EventCannotSpeakForTheAutoscalerAboutAnotherNamespace) {
  const auto heeded = [](const std::string& ns, const std::string& object, const std::string& reason) {
    const Value event =
        Yaml(fmt::format("{{metadata: {{namespace: {}}}, involvedObject: {{{}}}, reason: {}}}", ns, object, reason));
    return api::DecodeScaleEvent(event.json()).has_value();
  };
  EXPECT_TRUE(heeded("a", "kind: Pod, namespace: a", "FailedScaleUp"));
  EXPECT_FALSE(heeded("b", "kind: Pod, namespace: a", "FailedScaleUp"));
  EXPECT_TRUE(heeded("default", "kind: NodeClaim", "InsufficientCapacityError"));
  EXPECT_FALSE(heeded("b", "kind: NodeClaim, namespace: b", "InsufficientCapacityError"));
}

}  // namespace
}  // namespace shunter::test
