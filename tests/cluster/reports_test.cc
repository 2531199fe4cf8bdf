// `shunter explain`, `shunter pools` and completion, as a person at a terminal or a script meets them.
#include <fmt/format.h>
#include <filesystem>

#include "command_fixture.h"

namespace shunter::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class ReportsTest : public CommandFixture {
 protected:
  // "first" runs on the only H100 node. "second" and then "third" wait.
  void FillTheQueue() {
    AddGpuNodes("h100", 1);
    AddGpuNodes("a100-80gb", 1);
    Occupy("inference", "a100-80gb-0", "nvidia.com/gpu: 2");
    StartOperator();
    Submit("first", Gang(1, kH100ThenA100));
    AwaitPhase("first", "Running");
    for (const char* job : {"second", "third"}) {
      Submit(job, Gang(1, kH100ThenA100));
      AwaitReason(job, "InsufficientCapacity");
    }
  }
};

TEST_F(ReportsTest, ExplainGivesEachChoicesVerdictAndThePlaceInTheQueue) {
  FillTheQueue();
  const Value third = Json({"explain", "third"});
  EXPECT_EQ(third["queue.position"].number(), 2);
  EXPECT_EQ(third["queue.length"].number(), 2);
  EXPECT_EQ(third["choices.0.pools.0.verdict"].text(), "InsufficientCapacity");
  EXPECT_EQ(third["choices.1.pools.0.pool"].text(), "a100-80gb");
  EXPECT_THAT(third["choices.1.pools.0.message"].text(), HasSubstr("the largest free block is 6"));
  // The operator and the command share their code, so they must agree.
  EXPECT_THAT(third["message"].text(), HasSubstr(third["choices.1.pools.0.message"].text()));

  const Value first = Json({"explain", "trainjob.trainer.kubeflow.org/first"});
  EXPECT_EQ(first["choices.0.pools.0.verdict"].text(), "Placed");
  EXPECT_FALSE(first["queue"].exists());
  EXPECT_THAT(Shunter({"explain", "third"}).out,
              AllOf(ContainsRegex("Queue: +2 of 2"), ContainsRegex("8 x h100 +1 +h100 +InsufficientCapacity")));
}

TEST_F(ReportsTest, ExplainListsEveryPoolOfAChoiceThatFits) {
  AddGpuNodes("a100-40gb", 1);
  AddGpuNodes("a100-80gb", 1, 4);
  Submit("early", Gang(1, "{type: a100, count: 8}"));
  const Value pools = Json({"explain", "early"})["choices.0.pools"];
  EXPECT_EQ(pools.Find("pool", "a100-40gb")["verdict"].text(), "Fits");
  EXPECT_EQ(pools.Find("pool", "a100-80gb")["verdict"].text(), "InsufficientCapacity");
  EXPECT_THAT(Shunter({"explain", "early"}).out, HasSubstr("is the operator running?"));
}

TEST_F(ReportsTest, ExplainShowsTheFailureAndItsLogAsPlainText) {
  AddGpuNodes("h100", 1);
  StartOperator();
  Submit("crashy", Gang(1, kEightH100));
  EndContainer(AwaitReadyPods("crashy", 1)[0], {.code = 3, .message = "Traceback\n\x1b[2JValueError: bad shape"});
  Eventually([&] { return Status("crashy")["restarts"].number() == 1; });
  EXPECT_THAT(Shunter({"explain", "crashy"}).out, AllOf(HasSubstr("exit code 3"), HasSubstr("| Traceback\n"),
                                                        HasSubstr("ValueError: bad shape"), Not(HasSubstr("\x1b"))));
  EXPECT_EQ(Json({"explain", "crashy"})["history.0.failures.0.exitCode"].number(), 3);
}

TEST_F(ReportsTest, PoolsCountsTheDevicesAndDrawsBarsOnlyOnATerminal) {
  FillTheQueue();
  const Value pools = Json({"pools"})["pools"];
  EXPECT_EQ(pools.Find("pool", "h100")["committed"].number(), 8);
  EXPECT_EQ(pools.Find("pool", "h100")["pending"].number(), 16);
  EXPECT_EQ(pools.Find("pool", "a100-80gb")["foreign"].number(), 2);
  EXPECT_EQ(pools.Find("pool", "a100-80gb")["largestFreeBlock"].number(), 6);

  EXPECT_THAT(Shunter({"pools"}).out, AllOf(ContainsRegex("h100 +h100 +1 +8 +8 +0 +0 +0 +0 +16\n"), Not(HasSubstr("█")),
                                            Not(HasSubstr("\x1b"))));
  const auto on_terminal = [&](const std::string& no_color) {
    return RunCommand({"env", "TERM=xterm", "NO_COLOR=" + no_color, "KUBECONFIG=" + control_plane().kubeconfig(),
                       std::string("SHUNTER=") + SHUNTER_BINARY, "SHELL=/bin/sh", "script", "-qec",
                       "\"$SHUNTER\" pools", "/dev/null"})
        .out;
  };
  EXPECT_THAT(on_terminal(""), AllOf(HasSubstr("████"), HasSubstr("\x1b[")));
  EXPECT_THAT(on_terminal("1"), AllOf(HasSubstr("████"), Not(HasSubstr("\x1b["))));
}

TEST_F(ReportsTest, NamespaceUserSeesWhatTheOperatorPublishedAndNoOtherJobsName) {
  FillTheQueue();
  const std::string first = ns();
  UseNamespace(NewNamespace());
  const std::string user = Editor();
  Submit("mine", Gang(1, kH100ThenA100));
  Value mine;
  Eventually([&] { return (mine = Json({"explain", "mine"}, user))["queue.length"].number() == 3; });
  // It has used nothing, so it goes before the other namespace's jobs.
  EXPECT_EQ(mine["queue.position"].number(), Json({"explain", "mine"})["queue.position"].number());
  EXPECT_EQ(mine["choices.1.pools.0.verdict"].text(), "InsufficientCapacity");
  EXPECT_EQ(Json({"queue"}, user)["jobs.0.position"].number(), mine["queue.position"].number());
  EXPECT_EQ(Json({"pools"}, user)["pools"].text(), Json({"pools"})["pools"].text());
  for (const std::vector<std::string>& command : {std::vector<std::string>{"pools"}, {"queue"}, {"explain", "mine"}})
    EXPECT_THAT(Shunter(command, user).out, AllOf(ContainsRegex("last published them, [0-9]+s ago"),
                                                  Not(HasSubstr("?")), Not(HasSubstr("may not"))));
  EXPECT_THAT(Get("SchedulerReport", "shunter").text(),
              Not(testing::AnyOf(HasSubstr("second"), HasSubstr("mine"), HasSubstr(first))));
}

TEST_F(ReportsTest, TheReportIsWrittenOnlyWhenItChangesAndCarriesTheConfiguration) {
  AddNode(Node("sick").Gpus("h100", 8));
  Patch("Node", "sick", "metadata: {labels: {broken: 'yes'}}");
  AddGpuNodes("h100", 1);
  const OperatorOptions options{.config = "gpuFaults: {labels: [broken]}"};
  Operator& first = StartOperator(options);
  Submit("llama", Gang(1, kEightH100));
  Eventually([&] { return Get("SchedulerReport", "shunter")["status.pools.0.committed"].number() == 8; });
  Eventually([&] { return Get("NodeFault", "sick").exists(); });
  const Value nodes = Json({"nodes"})["nodes"];
  EXPECT_EQ(nodes.Find("node", "sick")["problems"].text(), R"(["GpuFault","RecentFaults"])");
  EXPECT_EQ(nodes.Find("node", "h100-0")["jobs.0"].text(), ns() + "/llama");

  const std::string stored = Get("SchedulerReport", "shunter").text();
  first.Kill();
  StartOperator(options);
  AwaitOperatorTimer(3);
  EXPECT_EQ(Get("SchedulerReport", "shunter").text(), stored);
}

TEST_F(ReportsTest, UnknownJobOrAbsentClusterGivesOneLine) {
  Submit("llama", Gang(1, kEightH100));
  const std::string nowhere =
      control_plane().WriteFile(fmt::format("{{current-context: a, contexts: [{{name: a, context: {{cluster: a}}}}], "
                                            "clusters: [{{name: a, cluster: {{server: 'https://127.0.0.1:{}'}}}}]}}",
                                            FreePorts(1)[0]));
  const Output unknown = Shunter({"explain", "lama"});
  EXPECT_THAT(unknown.err, HasSubstr("did you mean llama?"));
  for (const Output& output : {unknown, Shunter({"explain", "llama"}, nowhere), Shunter({"pools"}, nowhere)}) {
    EXPECT_EQ(output.code, 1);
    EXPECT_EQ(output.out, "");
    EXPECT_THAT(output.err, testing::MatchesRegex("error: [^\n]+\n"));
  }
}

TEST_F(ReportsTest, WorksAndCompletesAsAKubectlPlugin) {
  Submit("llama", Gang(1, kEightH100));
  Submit("mistral", Gang(1, kEightH100));
  const std::filesystem::path plugins = control_plane().dir() / ns();
  std::filesystem::create_directory(plugins);
  for (const char* name : {"shunter", "kubectl-shunter", "kubectl_complete-shunter"}) {
    std::filesystem::create_symlink(SHUNTER_BINARY, plugins / name);
  }
  const auto shell = [&](const std::string& script) {
    return RunCommand({"env",
                       "PATH=" + plugins.string() + ":" + (control_plane().dir() / "bin").string() + ":/usr/bin:/bin",
                       "KUBECONFIG=" + control_plane().kubeconfig(), "NS=" + ns(), "bash", "-c", script})
        .out;
  };
  EXPECT_THAT(shell("kubectl shunter explain llama -n $NS"), HasSubstr(ns() + "/llama"));
  EXPECT_EQ(shell("kubectl __complete shunter explain -n $NS m"), "mistral\n:4\n");

  const auto complete = [&](const std::string& words) {
    return shell("source <(shunter completion bash); COMP_WORDS=(shunter " + words +
                 "); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _shunter shunter; echo \"${COMPREPLY[*]}\"");
  };
  EXPECT_EQ(complete("r"), "render rerun resume run\n");
  EXPECT_EQ(complete("-n $NS explain ''"), "llama mistral\n");
  EXPECT_EQ(complete("pools -o ''"), "json yaml\n");
  EXPECT_EQ(complete("run --log-"), "--log-level --log-format\n");
  EXPECT_EQ(complete("render -f ''"), "\n");
}

TEST_F(ReportsTest, MistypedWordGetsTheLikeliestOne) {
  EXPECT_THAT(Shunter({"explian", "llama"}).err, HasSubstr("did you mean explain"));
  EXPECT_THAT(Shunter({"pools", "--contxt", "a"}).err, HasSubstr("did you mean --context"));
  EXPECT_THAT(Shunter({"render", "job.yaml"}).err, HasSubstr("name files with -f"));
}

}  // namespace
}  // namespace shunter::test
