// Manifests and the configuration as people save and type them. Each form must give what the clean one does.
#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "cli/render_command.h"
#include "manager/config.h"
#include "support.h"

namespace shunter::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

constexpr const char* kClean = R"(apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: llama
spec:
  trainer:
    numNodes: 2
    resourcesPerNode:
      requests: {cpu: 2}
      limits: {cpu: 2}
  placement:
    accelerators:
      - type: a100-80gb
)";

std::string Replaced(std::string text, std::string_view from, std::string_view to) {
  EXPECT_THAT(text, HasSubstr(std::string(from)));
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
  return text;
}

// As PowerShell's `>` writes ASCII text.
std::string Utf16(const std::string& text) {
  std::string bytes = "\xFF\xFE";
  for (const char letter : Replaced(text, "\n", "\r\n")) bytes += {letter, '\0'};
  return bytes;
}

std::string OutputOf(const std::vector<cli::InputFile>& files) {
  const auto rendered = cli::RenderFiles(files, {}, BuiltIn());
  return rendered ? rendered->output : rendered.error();
}

std::string OutputOf(const std::string& text) { return OutputOf(std::vector<cli::InputFile>{{"job.yaml", text}}); }

std::vector<std::string> SavedForms(const std::string& clean) {
  return {Replaced(clean, "\n", "\r\n"),
          "\xEF\xBB\xBF" + clean,
          Utf16(clean),
          "# A comment.\n" + Replaced(clean, "\n", "  # Another.\n"),
          "---\n---\n" + clean + "---\n# Nothing more.\n...\n",
          clean.substr(0, clean.size() - 1),
          Yaml(clean).text()};
}

TEST(SavedFilesTest, EveryFormOfAManifestGivesTheSamePods) {
  const std::string expected = OutputOf(kClean);
  ASSERT_THAT(expected, HasSubstr("hostname: llama-node-0-1"));
  for (const std::string& form : SavedForms(kClean)) EXPECT_EQ(OutputOf(form), expected) << form;

  const std::string json = Yaml(kClean).text();
  const std::string anchored = Replaced(kClean, "requests: {", "requests: &same {");
  for (const std::string& form :
       {Replaced(anchored, "limits: {cpu: 2}", "limits: *same"),
        Replaced(anchored, "limits: {cpu: 2}", "limits: {<<: *same}"),
        "{apiVersion: v1, kind: Namespace, metadata: {name: team}}\n---\n" + std::string(kClean),
        "{apiVersion: v1, kind: List, items: [" + json + "]}",
        "{apiVersion: trainer.kubeflow.org/v1alpha1, kind: TrainJobList, items: [" +
            Replaced(json, R"("kind":"TrainJob",)", "") + "]}"}) {
    EXPECT_EQ(OutputOf(form), expected) << form;
  }
}

TEST(SavedFilesTest, WhatTheServerAddsChangesNothing) {
  const std::string fetched = Replaced(kClean, "  name: llama\n", R"(  name: llama
  namespace: default
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: |
      {"kind":"TrainJob"}
  creationTimestamp: "2026-01-02T03:04:05Z"
  generation: 3
  managedFields: [{manager: kubectl, fieldsV1: {"f:spec": {}}}]
  resourceVersion: "81"
)") + R"(  managedBy: trainer.kubeflow.org/trainjob-controller
  runtimeRef: {apiGroup: trainer.kubeflow.org, kind: ClusterTrainingRuntime, name: torch-distributed}
  suspend: false
status:
  conditions: [{type: Complete, status: "True", lastTransitionTime: "2026-01-02T04:00:00Z", observedGeneration: 3}]
  trainerStatus: {progressPercentage: 100}
)";
  EXPECT_EQ(OutputOf(fetched), OutputOf(kClean));
}

TEST(SavedFilesTest, QuantitiesAndAcceleratorsMayBeSpeltAsPeopleDo) {
  const std::string expected = OutputOf(kClean);
  for (const char* two : {"\"2\"", "2.0", "2000m", "'2.0'"})
    EXPECT_EQ(OutputOf(Replaced(kClean, "cpu: 2", fmt::format("cpu: {}", two))), expected) << two;
  const Cases names = {{"H100", "h100"},
                       {"nvidia-h100", "h100"},
                       {"A100_80GB", "a100-80gb"},
                       {"A100 80GB", "a100-80gb"},
                       {"A100 80 GB", "a100-80gb"}};
  for (const auto& [typed, clean] : names) {
    const std::string output = OutputOf(Replaced(kClean, "a100-80gb", typed));
    EXPECT_THAT(output, HasSubstr("kind: Pod")) << typed;
    EXPECT_EQ(output, OutputOf(Replaced(kClean, "a100-80gb", clean))) << typed;
  }
  const std::string slice = OutputOf(Replaced(kClean, "type: a100-80gb", "mig: 1g.10gb"));
  EXPECT_THAT(slice, HasSubstr("nvidia.com/mig-1g.10gb"));
  for (const char* typed : {"type: MIG-1g.10gb", "mig: MIG-1g.10gb", "mig: 1G.10GB"})
    EXPECT_EQ(OutputOf(Replaced(kClean, "type: a100-80gb", typed)), slice) << typed;
}

TEST(SavedFilesTest, AGeneratedNameStandsInForAMissingOne) {
  const std::string generated = Replaced(kClean, "name: llama", "generateName: run-");
  EXPECT_THAT(OutputOf(generated + "---\n" + generated), HasSubstr("hostname: run-00001-node-0-0"));
  EXPECT_EQ(OutputOf(Replaced(kClean, "name: llama", "labels: {}")),
            "job.yaml: line 3: TrainJob: metadata.name: is missing");
}

TEST(SavedFilesTest, WhatIsAmbiguousNamesTheFileTheLineAndTheCause) {
  EXPECT_THAT(OutputOf(Replaced(kClean, "  name", "\tname")), StartsWith("job.yaml: line 4: a tab"));
  EXPECT_THAT(OutputOf(Replaced(kClean, "numNodes: ", "numNodes:\u00a0")),
              StartsWith("job.yaml: line 7: a non-breaking space"));
  EXPECT_THAT(OutputOf(fmt::format("```yaml\n{}```\n", kClean)), StartsWith("job.yaml: line 1: this is a Markdown"));
}

TEST(SavedFilesTest, AFolderGivesItsManifestsAndNothingElse) {
  namespace fs = std::filesystem;
  const fs::path folder = fs::path(testing::TempDir()) / fmt::format("saved-files-{}", getpid());
  fs::create_directories(folder / "old.yaml");
  std::ofstream(folder / "JOB.YML") << kClean;
  for (const char* other : {"._JOB.YML", "kustomization.yaml", "README.md"}) std::ofstream(folder / other) << "words";
  const auto files = cli::ReadInputs({folder});
  fs::remove_all(folder);
  ASSERT_TRUE(files) << files.error();
  EXPECT_EQ(OutputOf(*files), OutputOf(kClean));
}

TEST(SavedFilesTest, EveryFormOfTheConfigurationGivesTheSameValues) {
  for (const std::string& form : SavedForms("coolDownSeconds: 5\nmanageAllJobs: false\n")) {
    const auto config = manager::ParseConfig(form);
    ASSERT_TRUE(config) << config.error();
    EXPECT_EQ(config->timings.cool_down, Seconds(5));
    EXPECT_FALSE(config->manage_all_jobs);
  }
  EXPECT_THAT(manager::ParseConfig("coolDownSeconds:\u00a05\n").error(), StartsWith("line 1: a non-breaking space"));
  EXPECT_THAT(manager::ParseConfig("catalogue:\n\tmodels: []\n").error(), StartsWith("line 2: a tab"));
}

}  // namespace
}  // namespace shunter::test
