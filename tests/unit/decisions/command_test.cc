// The built program, and the files that it reads.
#include "base/version.h"
#include "manager/config.h"
#include "support.h"
#include "support/api.h"
#include "support/process.h"

namespace shunter::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::SizeIs;
using testing::StartsWith;

constexpr const char* kExample = SHUNTER_SOURCE_DIR "/examples/fallback.yaml";

Output Shunter(std::vector<std::string> arguments, const std::string& input = "") {
  arguments.insert(arguments.begin(), SHUNTER_BINARY);
  return RunCommand(arguments, input);
}

TEST(CommandTest, HelpAndVersionSucceed) {
  const Output help = Shunter({"--help"});
  EXPECT_EQ(help.code, 0);
  EXPECT_THAT(help.out, AllOf(HasSubstr("run"), HasSubstr("render")));
  EXPECT_THAT(Shunter({"render", "--help"}).out, HasSubstr("--choice"));
  const Output version = Shunter({"--version"});
  EXPECT_EQ(version.code, 0);
  EXPECT_EQ(version.out, "shunter " + std::string(kVersion) + "\n");
}

TEST(CommandTest, WrongUsageExitsTwo) {
  const std::vector<std::vector<std::string>> commands = {
      {}, {"rendre"}, {"render"}, {"render", "-f", kExample, "-o", "xml"}, {"render", "-f", kExample, "--choice=-1"}};
  for (const auto& arguments : commands) {
    const Output output = Shunter(arguments);
    EXPECT_EQ(output.code, 2) << output.err;
    EXPECT_EQ(output.out, "");
  }
}

TEST(CommandTest, RenderPrintsTheServiceThenThePodsAsYamlOrJson) {
  const Output yaml = Shunter({"render", "-f", kExample, "--choice", "1", "-n", "team"});
  EXPECT_EQ(yaml.code, 0);
  EXPECT_EQ(yaml.err, "");
  const std::vector<Value> objects = ParseYaml(yaml.out);
  ASSERT_THAT(objects, SizeIs(5));
  EXPECT_EQ(objects[0]["kind"].text(), "Service");
  EXPECT_EQ(objects[4]["metadata.namespace"].text(), "team");

  const Value list = Yaml(Shunter({"-n", "team", "render", "-f", kExample, "--choice", "1", "-o", "json"}).out);
  EXPECT_EQ(list["kind"].text(), "List");
  EXPECT_EQ(list["items.4"].text(), objects[4].text());
}

TEST(CommandTest, RenderTakesTheExamplesAndPassesOverPoolsAndReservations) {
  for (const char* folder : {"", "pools", "tpu-regression-suite/jobs.yaml"}) {
    const std::string examples = SHUNTER_SOURCE_DIR "/examples/";
    const Output output =
        Shunter({"render", "-f", examples + folder, "-f", examples + "tpu-regression-suite/runtimes.yaml"});
    EXPECT_EQ(output.code, 0) << output.err;
  }
  const Output alone = Shunter({"render", "-f", SHUNTER_SOURCE_DIR "/examples/reservation.yaml"});
  EXPECT_EQ(alone.code, 0);
  EXPECT_EQ(alone.out, "");
  EXPECT_THAT(alone.err, HasSubstr("passed over"));
}

TEST(CommandTest, BadInputExitsOneWithALineThatSaysWhere) {
  const std::string head = "apiVersion: trainer.kubeflow.org/v1alpha1\nkind: TrainJob\nmetadata: {name: a}\n";
  const Cases cases = {
      {head + "spec:\n  trainer:\n    numNodes: 0\n", "standard input: line 6: TrainJob a: spec.trainer.numNodes"},
      {head + "statuses: {}\n", "standard input: line 4: TrainJob a: statuses: unknown field"},
      {head + "spec: {\n", "standard input: line"},
      {head + "---\n" + head, "standard input: line 7: TrainJob a: metadata.name: is also defined"},
      {"{apiVersion: trainer.kubeflow.org/v1, kind: TrainJob}", "standard input: line 1: TrainJob: apiVersion"},
      {"{apiVersion: trainer.kubeflow.org/v1alpha1, kind: Trainjob}", "standard input: line 1: Trainjob: kind"},
      {"just words", "standard input: line 1: kind: is missing"},
      {"", "the files hold no TrainJob"}};
  for (const auto& [input, error] : cases) {
    const Output output = Shunter({"render", "-f", "-"}, input);
    EXPECT_EQ(output.code, 1) << input;
    EXPECT_EQ(output.out, "");
    EXPECT_THAT(output.err, StartsWith("error: " + error));
    EXPECT_EQ(output.err.find('\n'), output.err.size() - 1);
  }
  EXPECT_THAT(Shunter({"render", "-f", "absent.yaml"}).err, HasSubstr("absent.yaml: No such file"));
  EXPECT_THAT(Shunter({"render", "-f", kExample, "--choice", "3"}).err, HasSubstr("past its 3 choices"));
}

TEST(CommandTest, RenderReadsListsAndPassesOverOtherKinds) {
  const Output output = Shunter({"render", "-f", "-"},
                                "{kind: List, items: [{apiVersion: v1, kind: Secret}, " + Yaml(Job("")).text() + "]}");
  EXPECT_THAT(ParseYaml(output.out), SizeIs(2)) << output.err;
}

TEST(CommandTest, RenderKnowsEachOfTheChartsRuntimes) {
  const Cases cases = {{"jax-distributed", "JAX_COORDINATOR_ADDRESS"},
                       {"xgboost-distributed", "DMLC_TRACKER_URI"},
                       {"mpi-distributed", "OMPI_MCA_orte_default_hostfile"},
                       {"deepspeed-distributed", "train-launcher-0-0"},
                       {"mlx-distributed", "train-launcher-0-0"},
                       {"torchtune-llama3.2-1b", "llama3_2/1B_full"},
                       {"torchtune-llama3.2-3b", "llama3_2/3B_full"},
                       {"torchtune-qwen2.5-1.5b", "qwen2_5/1.5B_full"}};
  for (const auto& [runtime, sign] : cases) {
    const Output output = Shunter({"render", "-f", "-"}, Job("runtimeRef: {name: " + runtime + "}"));
    EXPECT_EQ(output.err, "");
    EXPECT_THAT(output.out, HasSubstr(sign)) << runtime;
  }
}

TEST(ConfigTest, AbsentKeysKeepTheirDefaults) {
  const manager::Config config = manager::ParseConfig("coolDownSeconds: 5").value();
  EXPECT_EQ(config.timings.cool_down, Seconds(5));
  EXPECT_EQ(config.timings.unreachable_wait, Seconds(60));
  EXPECT_EQ(manager::ParseConfig("# nothing\n").value().hold_after, Seconds(600));
}

TEST(ConfigTest, AGivenLimitOfWritesHoldsInABacklogToo) {
  const manager::Config unset = manager::ParseConfig("coolDownSeconds: 5").value();
  EXPECT_GT(unset.max_concurrent_writes_in_backlog, unset.max_concurrent_writes);
  const manager::Config given = manager::ParseConfig("maxConcurrentWrites: 16").value();
  EXPECT_EQ(given.max_concurrent_writes, 16);
  EXPECT_EQ(given.max_concurrent_writes_in_backlog, 16);
}

TEST(ConfigTest, ErrorsNameTheLineAndTheKey) {
  const Cases cases = {
      {"\ncooldownSeconds: 5", "line 2: cooldownSeconds: unknown field; did you mean coolDownSeconds?"},
      {"holdAfterSeconds: 10m", "line 1: holdAfterSeconds: must be a whole number"},
      {"avoidNodeSeconds: 0", "line 1: avoidNodeSeconds: must be at least 1"},
      {"holdAfterSeconds: -1", "line 1: holdAfterSeconds: must be at least 0"},
      {"maxConcurrentWrites: 0", "line 1: maxConcurrentWrites: must be at least 1"},
      {"catalogue:\n  models:\n    - {memory: 1Gi}", "line 3: catalogue.models[0]: needs a name"},
      {"catalogue: {models: [{name: x, memory: 80}]}", "line 1: catalogue.models[0].memory: needs a unit"},
      {"catalogue: {models: [{name: x, labels: {gcp: [card]}}]}",
       "line 1: catalogue.models[0].labels.gcp: is no label"},
      {"catalogue: {sources: [{name: gke, label: a}]}", "line 1: catalogue.sources[0].name: is taken"},
      {"catalogue: {resources: [cpu]}", "line 1: catalogue.resources[0]: must be a vendor's resource"},
      {"[1]", "line 1: must be a map"}};
  for (const auto& [text, error] : cases) {
    const auto config = manager::ParseConfig(text);
    EXPECT_THAT(config ? "it was accepted" : config.error(), StartsWith(error));
  }
  const Output output = Shunter({"render", "-f", kExample, "--config", "-"}, "colour: blue");
  EXPECT_EQ(output.code, 1);
  EXPECT_THAT(output.err, HasSubstr("line 1: colour"));
}

}  // namespace
}  // namespace shunter::test
