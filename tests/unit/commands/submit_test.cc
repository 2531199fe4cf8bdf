// `shunter submit --dry-run`, which needs no cluster.
#include <filesystem>
#include <fstream>

#include "base/text.h"
#include "offline.h"

namespace shunter::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

Output DryRun(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {"submit", "--dry-run"});
  return Offline(std::move(arguments));
}

TEST(SubmitTest, FlagsBecomeOrdinaryFields) {
  const Output output =
      DryRun({"llama",  "--image",  "train:1", "--gpus",   "h100:8,a100:4", "--nodes",  "2",
              "--time", "4h",       "--tier",  "spot",     "--cpu",         "8",        "--memory",
              "64Gi",   "--after",  "prepare", "--volume", "data:/data:ro", "--secret", "TOKEN=hub:token",
              "--",     "torchrun", "train.py"});
  const Value spec = ParseYaml(output.out).at(0)["spec"];
  EXPECT_EQ(
      spec["placement"].text(),
      R"({"accelerators":[{"count":8,"type":"h100"},{"count":4,"type":"a100"}],"tier":"Spot","timeLimitSeconds":14400})");
  EXPECT_EQ(spec["after.0.name"].text(), "prepare");
  const std::vector<Value> pods = PodsFrom(output);
  ASSERT_EQ(pods.size(), 2U);
  const Value trainer = pods[0]["spec.containers.0"];
  EXPECT_EQ(trainer["resources.limits"].text(), R"({"cpu":"8","memory":"64Gi","nvidia.com/gpu":"8"})");
  EXPECT_EQ(trainer["env"].Find("name", "TOKEN")["valueFrom.secretKeyRef"].text(), R"({"key":"token","name":"hub"})");
  const Value mount = trainer["volumeMounts"].Find("mountPath", "/data");
  EXPECT_EQ(mount["readOnly"].text(), "true");
  EXPECT_EQ(pods[0]["spec.volumes"].Find("name", mount["name"].text())["persistentVolumeClaim.claimName"].text(),
            "data");
}

TEST(SubmitTest, AJobCanResizeMoveUpAndReportItsProgress) {
  const Value job = ParseYaml(DryRun({"--nodes", "2-8:2", "--move-up", "--progress", "a", "--", "true"}).out).at(0);
  EXPECT_EQ(job["spec.trainer.elasticPolicy"].text(), R"({"maxNodes":8,"minNodes":2,"step":2})");
  EXPECT_FALSE(job["spec.trainer.numNodes"].exists());
  EXPECT_EQ(job["spec.placement.moveUp"].text(), "true");
  EXPECT_EQ(job["metadata.annotations"].Key("shunter.dev/progress").text(), "true");

  const Value plain = ParseYaml(DryRun({"--nodes", "3-3", "--move-up=false", "--", "true"}).out).at(0);
  EXPECT_EQ(plain["spec.trainer.numNodes"].number(), 3);
  EXPECT_FALSE(plain["spec.trainer.elasticPolicy"].exists());
  EXPECT_EQ(plain["spec.placement.moveUp"].text(), "false");
  EXPECT_FALSE(plain["metadata.annotations"].Key("shunter.dev/progress").exists());
}

TEST(SubmitTest, WordsAndVariablesReachTheTrainerAsTyped) {
  std::vector<std::string> words = {"echo", "$(X)", "$$",     "$(PET_NNODES)$", "two  words",
                                    "",     "--",   "--help", "[a,b]",          "é\n"};
  words.resize(200, "more");
  std::vector<std::string> arguments = {"--env", "X=1", "--env", "Y=$(X),[a]=b", "--"};
  arguments.insert(arguments.end(), words.begin(), words.end());
  const Started trainer(PodsFrom(DryRun(arguments)).at(0));
  EXPECT_EQ(trainer.words, words);
  EXPECT_EQ(trainer.env.at("Y"), "$(X),[a]=b");
}

TEST(SubmitTest, BadInputNamesTheFlagAndTheFix) {
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases = {
      {{"--time", "4"}, "--time: write a length"},
      {{"--nodes", "0"}, "--nodes: write a number"},
      {{"--nodes", "2:8"}, "a range such as 2-8"},
      {{"--nodes", "8-2"}, "a range such as 2-8"},
      {{"--nodes", "2-8:4"}, "a step that ends on it"},
      {{"--nodes", "1-200"}, "--nodes: gives 200 sizes"},
      {{"--memory", "64"}, "--memory: write an amount such as 512Mi"},
      {{"--gpus", "h100:x"}, "--gpus: \"h100:x\" is not a choice"},
      {{"--gpus", "any,h100"}, "--gpus: \"any\" must be the last"},
      {{"--volume", "/data"}, "--volume /data: write a claim"},
      {{"--env", "SURELY_UNSET"}, "--env SURELY_UNSET: write NAME=VALUE"},
      {{"--env", "PET_NNODES=3"}, "--env: PET_NNODES is set by Shunter"},
      {{"--env", "A=\xff"}, "--env A: is not UTF-8"},
      {{"Llama"}, "the name: must start with a lower-case"},
      {{"--runtime", "jax-distributd"}, "did you mean jax-distributed?"},
      {{"--sweep", "lr"}, "--sweep lr: write a variable"},
      {{"--sweep", "a=1,1"}, "repeats a value"},
      {{"--sweep", "a=1", "--sweep", "a=2"}, "repeats an earlier variable"},
      {{"--code", "/nonexistent"}, "no such folder"},
      {{"--parallel", "2"}, "--sweep"},
      {{"python", "train.py"}, "put the command after --"}};
  for (auto [arguments, expected] : cases) {
    arguments.insert(arguments.end(), {"--", "true"});
    const Output output = DryRun(arguments);
    EXPECT_NE(output.code, 0) << expected;
    EXPECT_THAT(output.err, HasSubstr(expected));
  }
}

TEST(SubmitTest, ASweepHasAJobForEachCombinationUnderNamesThatLast) {
  const auto sweep = [](const std::string& rates) {
    return DryRun({"--sweep", "lr=" + rates, "--sweep", "seed=1,2", "--parallel", "2", "--", "python", "src/Train.py"});
  };
  std::vector<std::string> values;
  for (const Value& pod : PodsFrom(sweep("0.1,0-1")))
    values.push_back(Started(pod).env["lr"] + "/" + Started(pod).env["seed"]);
  EXPECT_THAT(values, ElementsAre("0.1/1", "0.1/2", "0-1/1", "0-1/2"));
  EXPECT_TRUE(sweep("0.1,0-1,7").out.starts_with(sweep("0.1,0-1").out));
  const Value first = ParseYaml(sweep("0.1").out).at(0);
  EXPECT_THAT(first["metadata.name"].text(), testing::MatchesRegex("train-[0-9a-f]{5}-0-1-1-[0-9a-f]{6}"));
  EXPECT_EQ(first["spec.concurrency.limit"].number(), 2);
}

TEST(SubmitTest, EveryCommandsHelpHasAnExample) {
  const std::string commands = RunCommand({SHUNTER_BINARY, "__complete", ""}).out;
  EXPECT_THAT(commands, HasSubstr("submit\n"));
  for (const std::string_view command : Split(Trim(commands), '\n'))
    EXPECT_THAT(Offline({std::string(command), "--help"}).out, HasSubstr("Example: shunter " + std::string(command)));
}

class CodeTest : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(top_.data()), nullptr); }
  void TearDown() override { fs::remove_all(top_); }

  void Write(const std::string& name, const std::string& text = "x") const {
    fs::create_directories((fs::path(top_) / name).parent_path());
    std::ofstream(fs::path(top_) / name) << text;
  }

  Output Ship(const std::string& folder) const { return DryRun({"--code", top_ + "/" + folder, "--", "./run.sh"}); }

  std::vector<std::string> Shipped(const std::string& folder) const {
    std::vector<std::string> paths;
    for (const Value& file :
         PodsFrom(Ship(folder)).at(0)["spec.volumes"].Find("name", "shunter-code")["configMap.items"].items())
      paths.push_back(file["path"].text() + (file["mode"].exists() ? "*" : ""));
    return paths;
  }

  std::string top_ = fs::temp_directory_path() / "shunter-code-XXXXXX";
};

TEST_F(CodeTest, LeavesOutWhatGitIgnoresWithOrWithoutARepository) {
  Write(".gitignore", ".env\r\n");
  Write("src/.gitignore", "*.pt\n");
  for (const char* name : {"src/run.sh", "src/.env", "src/model.pt", "src/a b/é.py", "outside"}) Write(name);
  fs::permissions(top_ + "/src/run.sh", fs::perms::owner_exec, fs::perm_options::add);
  fs::create_symlink(top_ + "/outside", top_ + "/src/key");
  EXPECT_THAT(Shipped("src"), ElementsAre(".env", ".gitignore", "a b/é.py", "run.sh*"));
  EXPECT_THAT(Ship("src").err, HasSubstr("leaves out key"));

  for (const std::string& folder : {top_, top_ + "/src/a b"})
    ASSERT_EQ(RunCommand({"git", "init", "--quiet", folder}).code, 0);
  EXPECT_THAT(Shipped("src"), ElementsAre(".gitignore", "a b/é.py", "run.sh*"));
}

TEST_F(CodeTest, RefusesAVolumeThatWouldHideIt) {
  Write("run.sh");
  EXPECT_THAT(DryRun({"--code", top_, "--volume", "out:/code/", "--", "true"}).err,
              HasSubstr("mount the claim elsewhere"));
}

TEST_F(CodeTest, RefusesALargeFolderWithItsSizeAndTheRemedy) {
  Write("run.sh");
  Write("data/rows", std::string(3 << 20, 'x'));
  EXPECT_THAT(Ship("").err,
              AllOf(HasSubstr("3.00 MiB in 2 files"), HasSubstr("largest part is data"), HasSubstr(".gitignore")));
}

}  // namespace
}  // namespace shunter::test
