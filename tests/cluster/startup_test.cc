// What the operator checks and installs before it turns ready.
#include "submission.h"

namespace shunter::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

constexpr const char* kRuntimesCrd = "trainingruntimes.trainer.kubeflow.org";

class StartupTest : public SubmissionTest {
 protected:
  // The control plane serves the next test too.
  void TearDown() override {
    EXPECT_EQ(ReplaceCrds().code, 0);
    Eventually([&] { return Kubectl({"get", "trainingruntimes"}).code == 0; });
    SubmissionTest::TearDown();
  }

  Output ReplaceCrds() {
    return Kubectl({"apply", "--server-side", "--force-conflicts", "-f", std::string(SHUNTER_SOURCE_DIR) + "/crds"});
  }

  // The last line of an operator that must refuse to start.
  std::string Refusal(const std::string& config = "") {
    Operator& refusing = StartOperator({.config = config, .await_ready = false});
    EXPECT_EQ(refusing.process().Wait(), 1);
    const std::string log = refusing.Log();
    return log.substr(log.rfind('\n', log.size() - 2) + 1);
  }

  static std::string Configured(const std::string& name, const std::string& image) {
    return "{apiVersion: trainer.kubeflow.org/v1alpha1, kind: ClusterTrainingRuntime, metadata: {name: " + name +
           ", labels: {team: ml}}, spec: {template: {spec: {replicatedJobs: [{name: node, template: {spec: {template: "
           "{spec: {containers: [{name: node, image: " +
           image + "}]}}}}}]}}}}";
  }

  std::string ImageOf(const std::string& runtime) {
    return Get("ClusterTrainingRuntime",
               runtime)["spec.template.spec.replicatedJobs.0.template.spec.template.spec.containers.0.image"]
        .text();
  }
};

TEST_F(StartupTest, MissingCrdGivesOneLine) {
  ASSERT_EQ(Kubectl({"delete", "crd", kRuntimesCrd}).code, 0);
  EXPECT_THAT(Refusal(),
              AllOf(HasSubstr(std::string("lacks the CRD ") + kRuntimesCrd), HasSubstr("kubectl apply -f crds/")));
}

TEST_F(StartupTest, CrdWithoutShuntersFieldsIsRefusedAndTheNamedFixKeepsItsObjects) {
  ASSERT_EQ(
      Kubectl(
          {"patch", "crd", kRuntimesCrd, "--type=json", "-p",
           R"([{"op": "remove", "path": "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/placement"}])"})
          .code,
      0);
  Apply(Runtime(kTrainer));
  const std::string uid = Get("TrainingRuntime", "own")["metadata.uid"].text();
  EXPECT_THAT(Refusal(), AllOf(HasSubstr("lacks spec.placement"),
                               HasSubstr("kubectl apply --server-side --force-conflicts -f crds/")));

  ASSERT_EQ(ReplaceCrds().code, 0);
  StartOperator();
  EXPECT_EQ(Get("TrainingRuntime", "own")["metadata.uid"].text(), uid);
}

TEST_F(StartupTest, InstallsAndUpdatesItsOwnRuntimesAndLeavesOthersAlone) {
  Apply(Configured("theirs", "hand-made"));
  const auto config = [](const std::string& image) {
    return "runtimes: [" + Configured("ours", image) + ", " + Configured("theirs", image) + "]";
  };
  EXPECT_EQ(StartOperator({.config = config("one")}).Stop(), 0);
  EXPECT_EQ(ImageOf("ours"), "one");
  EXPECT_EQ(Get("ClusterTrainingRuntime", "ours")["metadata.labels.team"].text(), "ml");

  EXPECT_EQ(StartOperator({.config = config("two")}).Stop(), 0);
  EXPECT_EQ(ImageOf("ours"), "two");
  EXPECT_EQ(ImageOf("theirs"), "hand-made");

  StartOperator();
  EXPECT_EQ(ImageOf("ours"), "two");
}

TEST_F(StartupTest, StartsAlthoughADeadWebhookGuardsTheRuntimes) {
  Apply(R"(
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: stopped-trainer}
webhooks:
  - name: runtimes.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {url: "https://127.0.0.1:1/"}
    objectSelector: {matchLabels: {team: ml}}
    rules: [{apiGroups: [trainer.kubeflow.org], apiVersions: ["*"], operations: [CREATE], resources: ["*"]}]
)");
  // The server takes a moment to heed a webhook, and to forget one.
  const auto is_guarded = [&] {
    return Kubectl({"create", "--dry-run=server", "-f", "-"}, Configured("guarded", "one")).code != 0;
  };
  Eventually(is_guarded);
  EXPECT_THAT(StartOperator({.config = "runtimes: [" + Configured("guarded", "one") + "]"}).Log(),
              HasSubstr("a webhook refuses a configured runtime"));
  EXPECT_EQ(Kubectl({"delete", "validatingwebhookconfiguration", "stopped-trainer"}).code, 0);
  Eventually([&] { return !is_guarded(); });
}

TEST_F(StartupTest, WrongConfigurationStopsItWithTheKeyAndLine) {
  EXPECT_THAT(Refusal("holdAfterSeconds: 60\ncoolDownSecond: 5\n"),
              AllOf(HasSubstr("line 2: coolDownSecond"), HasSubstr("did you mean coolDownSeconds?")));
  EXPECT_THAT(Refusal("runtimes:\n  - kind: ClusterTrainingRuntime\n    metadata: {name: empty}\n    spec: {}\n"),
              HasSubstr("line 4: runtimes[0].spec.template.spec.replicatedJobs"));
}

}  // namespace
}  // namespace shunter::test
