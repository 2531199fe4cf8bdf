// The real shunter-agent, with shell scripts as its trainers.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <csignal>
#include <fstream>
#include <random>

#include "api/progress.h"
#include "support/agent_host.h"
#include "support/wait.h"
#include "wire.h"

namespace shunter::agent {
namespace {

using channel::Report;
using channel::Side;
using channel::Verb;
using test::Eventually;
using testing::HasSubstr;

// It ends with its agent, since no container does that for it.
constexpr const char* kIdle = "while kill -0 $PPID; do sleep 0.05; done";

class AgentTest : public testing::Test {
 protected:
  void SetUp() override { std::filesystem::create_directories(folder_); }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  void Run(const std::vector<std::string>& trainer, const std::string& input = "") {
    std::vector<std::string> command = {"env",
                                        "--chdir=" + folder_.string(),
                                        "SHUNTER_AGENT_KEY=" + kKey,
                                        "SHUNTER_AGENT_POD=" + kPod,
                                        "SHUNTER_AGENT_ADDRESS=" + address_,
                                        "SHUNTER_AGENT_MODE_FILE=mode",
                                        "SHUNTER_HEARTBEAT_FILE=heartbeat",
                                        "SHUNTER_AGENT_TOKEN_FILE=token",
                                        test::kAgentBinary,
                                        "run",
                                        "--"};
    command.insert(command.end(), trainer.begin(), trainer.end());
    agent_.emplace(command, input);
  }
  // Returns once the script has run, and leaves the shell waiting.
  void RunScript(const std::string& script) {
    Run({"sh", "-c", script + "\necho attempt $SHUNTER_ATTEMPT\n" + kIdle});
    AwaitOutput("attempt 1");
  }
  void AwaitOutput(const std::string& text) {
    Eventually([&] { return agent_->out().contains(text); });
  }

  Wire Connect(const std::string& key = kKey, const std::string& pod = kPod) {
    Wire wire = Wire::Dial(address_);
    wire.Greet(Side::kOperator, key, pod);
    return wire;
  }
  // Each on a connection of its own.
  Report Call(Verb verb, int attempt = 0) {
    Wire wire = Connect();
    wire.Send(Encode(channel::Call{verb, attempt, /*wants_output=*/true}));
    return channel::DecodeReport(wire.Receive().value()).value();
  }
  Report AwaitDeath() {
    Wire wire = Connect();
    wire.Send(Encode(channel::Call()));
    while (true) {
      Report report = channel::DecodeReport(wire.Receive().value()).value();
      if (!report.alive) return report;
    }
  }
  void ExpectUndisturbed() {
    const Report report = Call(Verb::kStatus);
    EXPECT_TRUE(report.alive);
    EXPECT_EQ(report.attempt, 1);
    EXPECT_EQ(report.fence, 0);
  }
  std::vector<pid_t> ReadPids() {
    std::ifstream file(folder_ / "pids");
    return {std::istream_iterator<pid_t>(file), {}};
  }

  const std::string address_ = sim::NewLoopbackAddress();
  const std::filesystem::path folder_ = std::filesystem::temp_directory_path() / ("shunter-agent-" + address_);
  std::optional<test::Process> agent_;
};

TEST_F(AgentTest, PassesArgumentsInputAndBothStreamsUntouched) {
  Run({"sh", "-c", R"(printf '[%s]' "$@"; cat; echo oops >&2; exit 3)", "sh", "", "a b", "$HOME", "--", "*"}, "in");
  EXPECT_EQ(AwaitDeath().exit_code, 3);
  EXPECT_EQ(agent_->out(), "[][a b][$HOME][--][*]in");
  EXPECT_EQ(agent_->err(), "oops\n");
}

TEST_F(AgentTest, LosesNoneOfMuchOutputAndReportsItsEnd) {
  Run({"sh", "-c", "seq 500000; exit 1"});
  const Report report = AwaitDeath();
  Call(Verb::kExit, 1);
  EXPECT_EQ(agent_->Wait(), 1);
  EXPECT_TRUE(agent_->out() == test::RunCommand({"seq", "500000"}).out);
  EXPECT_EQ(report.output.size(), channel::kMaxOutput);
}

TEST_F(AgentTest, OutlivesASuccessUntilTheExitCall) {
  Run({"true"});
  EXPECT_EQ(AwaitDeath().exit_code, 0);
  Call(Verb::kExit, 2);
  EXPECT_EQ(Call(Verb::kStatus).exit_code, 0);
  Call(Verb::kExit, 1);
  EXPECT_EQ(agent_->Wait(), 0);
}

TEST_F(AgentTest, EndsOnSigtermWithTheCodeOfATrainerThatEndedBefore) {
  Run({"sh", "-c", "kill -KILL $$"});
  AwaitDeath();
  agent_->Signal(SIGTERM);
  EXPECT_EQ(agent_->Wait(), 137);
}

TEST_F(AgentTest, PassesSignalsOnAndLetsAStoppingTrainerSave) {
  RunScript("trap 'echo hung up' HUP; trap 'echo saving; until [ -e saved ]; do sleep 0.01; done; exit 7' TERM");
  agent_->Signal(SIGHUP);
  AwaitOutput("hung up");
  agent_->Signal(SIGTERM);
  AwaitOutput("saving");
  EXPECT_EQ(Call(Verb::kKill, 2).fence, 0);
  std::ofstream(folder_ / "saved").close();
  EXPECT_EQ(agent_->Wait(), 7);
}

TEST_F(AgentTest, AdoptsAndReapsOrphans) {
  RunScript("(sleep 60 & echo $! >pids)");
  const pid_t orphan = ReadPids().at(0);
  EXPECT_THAT(ReadFile("/proc/" + std::to_string(orphan) + "/status", 4096).value(),
              HasSubstr("PPid:\t" + std::to_string(agent_->pid()) + "\n"));
  kill(orphan, SIGKILL);
  Eventually([&] { return kill(orphan, 0) != 0; });
  ExpectUndisturbed();
}

TEST_F(AgentTest, KillReachesProcessesThatHideIgnoreSigtermOrAreStopped) {
  RunScript(R"(trap '' TERM
    echo $$ >pids
    (setsid sleep 60 & echo $! >>pids)
    setsid sh -c 'setsid sleep 60 & echo $! >>pids; wait' & echo $! >>pids
    sleep 60 & kill -STOP $!; echo $! >>pids)");
  Eventually([&] { return ReadPids().size() == 5; });
  Call(Verb::kKill, 2);
  EXPECT_EQ(AwaitDeath().exit_code, std::nullopt) << "a kill is not the trainer's failure";
  for (const pid_t pid : ReadPids()) EXPECT_NE(kill(pid, 0), 0) << pid;
}

TEST_F(AgentTest, NothingOutlivesItsTrainer) {
  Run({"sh", "-c", "setsid sleep 60 & echo $! >pids; exit 1"});
  AwaitDeath();
  EXPECT_NE(kill(ReadPids().at(0), 0), 0);
}

TEST_F(AgentTest, RepeatedAndStaleCallsChangeNothing) {
  RunScript("");
  EXPECT_EQ(Call(Verb::kStart, 2).attempt, 1) << "the old process lives";
  Call(Verb::kKill, 3);
  AwaitDeath();
  EXPECT_EQ(Call(Verb::kStart, 2).attempt, 1) << "a later kill has been heard";
  for (const Verb verb : {Verb::kStart, Verb::kStart, Verb::kKill, Verb::kExit}) Call(verb, 3);
  Call(Verb::kKill, 2);
  AwaitOutput("attempt 3");
  EXPECT_TRUE(Call(Verb::kStatus).alive);
  EXPECT_EQ(agent_->out(), "attempt 1\nattempt 3\n");
}

TEST_F(AgentTest, TellsOfAFailureUnasked) {
  RunScript("echo $$ >pids; trap 'echo out of memory; exit 9' USR1");
  Wire wire = Connect();
  wire.Send(Encode(channel::Call()));
  EXPECT_TRUE(channel::DecodeReport(wire.Receive().value()).value().alive);
  kill(ReadPids().at(0), SIGUSR1);
  const Report report = channel::DecodeReport(wire.Receive().value()).value();
  EXPECT_EQ(report.exit_code, 9);
  EXPECT_THAT(report.output, HasSubstr("out of memory"));
}

TEST_F(AgentTest, ForgedCallChangesNothing) {
  RunScript("");
  const std::string kill = Encode(channel::Call{Verb::kKill, 2});
  Wire wire = Connect();
  wire.Write(std::string{'\0', static_cast<char>(kill.size())} + kill + std::string(32, '\0'));
  EXPECT_EQ(wire.Receive(), std::nullopt);
  ExpectUndisturbed();
}

TEST_F(AgentTest, CallWithAnotherJobsKeyOrForAnotherPodChangesNothing) {
  RunScript("");
  for (const auto& [key, pod] : {std::pair(std::string(64, 'x'), kPod), std::pair(kKey, std::string("its-peer"))}) {
    Wire wire = Connect(key, pod);
    wire.Send(Encode(channel::Call{Verb::kKill, 2}));
    EXPECT_EQ(wire.Receive(), std::nullopt);
  }
  ExpectUndisturbed();
}

TEST_F(AgentTest, ReplayedCallChangesNothing) {
  RunScript("");
  Wire recorded = Connect();
  recorded.Send(Encode(channel::Call{Verb::kKill, 2}));
  AwaitDeath();
  // The same pod and key, in a state where the call would do harm.
  agent_.reset();
  RunScript("");
  Wire replay = Wire::Dial(address_);
  replay.Write(recorded.written());
  replay.AwaitClose();
  ExpectUndisturbed();
}

TEST_F(AgentTest, CallOfALaterVersionIsAnswered) {
  RunScript("");
  Wire wire = Wire::Dial(address_);
  wire.Greet(Side::kOperator, kKey, kPod, {1, 9});
  wire.Send("verb run\ncommand reboot\nattempt 2\n\n");
  EXPECT_TRUE(channel::DecodeReport(wire.Receive().value()).value().alive);
  ExpectUndisturbed();
}

TEST_F(AgentTest, GarbageAndOversizedFramesAreCutOff) {
  RunScript("");
  std::mt19937 random(1);
  std::string noise(1 << 20, '\0');
  for (char& byte : noise) byte = static_cast<char>(random());
  for (const std::string& bytes : {std::string("GET / HTTP/1.1\r\n\r\n"), noise}) {
    Wire wire = Wire::Dial(address_);
    wire.Write(bytes);
    wire.AwaitClose();
  }
  Wire wire = Connect();
  wire.Write("\xff\xff" + noise);
  EXPECT_EQ(wire.Receive(), std::nullopt);
  ExpectUndisturbed();
}

TEST_F(AgentTest, IdleAndSlowConnectionsAreClosedAndKeepNoOperatorOut) {
  RunScript("");
  Wire early = Connect();
  early.Send(Encode(channel::Call()));
  ASSERT_TRUE(early.Receive());
  std::vector<Wire> strangers;
  for (int i = 0; i < 100; ++i) {
    strangers.push_back(Wire::Dial(address_));
    if (i % 2 == 0) strangers.back().Write("SH");
  }
  ExpectUndisturbed();
  for (Wire& stranger : strangers) stranger.AwaitClose();
  early.Send(Encode(channel::Call()));
  EXPECT_TRUE(early.Receive());
}

TEST_F(AgentTest, OutputAndTheHeartbeatFileCountAsActivity) {
  RunScript(R"(trap 'echo step' HUP; trap 'touch "$SHUNTER_HEARTBEAT_FILE"' USR2)");
  // A file's time is as coarse as the kernel's tick.
  constexpr std::chrono::milliseconds kTick(20);
  for (const int signal : {SIGHUP, SIGUSR2}) {
    Eventually([&] { return Call(Verb::kStatus).since_activity > 10 * kTick; });
    const Clock::time_point before = Clock::now();
    agent_->Signal(signal);
    Eventually([&] {
      const auto quiet = Call(Verb::kStatus).since_activity;
      return Clock::now() - quiet > before - kTick;
    });
  }
}

TEST_F(AgentTest, SignalThatTheTestsOwnProcessIgnoresStillReachesTheTrainer) {
  const auto before = std::signal(SIGHUP, SIG_IGN);
  RunScript("trap 'echo hung up' HUP");
  static_cast<void>(std::signal(SIGHUP, before));
  agent_->Signal(SIGHUP);
  AwaitOutput("hung up");
}

class AgentProgressTest : public AgentTest {
 protected:
  void SetUp() override {
    AgentTest::SetUp();
    RunScript(R"(printf %s "$KUBEFLOW_TRAINER_SERVER_URL" >url; cp "$KUBEFLOW_TRAINER_SERVER_TOKEN" seen-token)");
  }

  // The answer's body, and then its code.
  std::string Post(const std::string& body, const std::string& token_file = "seen-token") {
    const auto read = [&](const std::string& name) { return ReadFile(folder_ / name, 4096).value(); };
    return test::RunCommand(
               {"curl", "--silent", "--noproxy", "*", "--write-out", " %{http_code}", "--header", "Expect:", "--header",
                "Authorization: Bearer " + read(token_file), "--data-binary", "@-", read("url")},
               body)
        .out;
  }

  static std::string Saying(const std::string& members) {
    return R"({"trainerStatus": {"lastUpdatedTime": "2030-01-01T00:00:00.123456+00:00", )" + members + "}}";
  }
};

TEST_F(AgentProgressTest, CallIsEchoedReportedAndASignOfLife) {
  Eventually([&] { return Call(Verb::kStatus).since_activity > std::chrono::milliseconds(200); });
  const Clock::time_point before = Clock::now();
  const std::string body = Saying(R"("progressPercentage": 40, "metrics": [{"name": "loss", "value": "0.3\n1"}])");
  EXPECT_EQ(Post(body), body + " 200");
  EXPECT_EQ(Post("{}"), "{} 200");
  const Report report = Call(Verb::kStatus);
  EXPECT_LE(report.since_activity, Clock::now() - before);
  const api::Progress progress = api::ProgressIn(api::CleanProgress(report.progress));
  EXPECT_EQ(progress.updated.value_or(Time()), ParseTime("2030-01-01T00:00:00.123Z"));
  EXPECT_EQ(progress.percent, 40);
  EXPECT_EQ(progress.metrics.at(0).value, "0.3 1");
}

TEST_F(AgentProgressTest, BadCallGetsItsCauseAndChangesNothing) {
  EXPECT_THAT(Post(Saying(R"("progressPercentage": 1)"), "url"), testing::EndsWith(" 403"));
  EXPECT_THAT(Post(Saying(R"("progressPercentage": 101)")), testing::ContainsRegex("progressPercentage must .* 422"));
  for (const std::string& body : {std::string("[]"), std::string("\xff"), std::string(60'000, '['),
                                  Saying(R"("metrics": [1])"), std::string(R"({"trainerStatus": {}})"),
                                  std::string(R"({"trainerStatus": {"lastUpdatedTime": "2030-01-01T00:00:00.5"}})")})
    EXPECT_THAT(Post(body), testing::EndsWith(" 422"));
  EXPECT_THAT(Post(std::string(70'000, ' ')), testing::EndsWith(" 413"));
  EXPECT_EQ(Call(Verb::kStatus).progress, "");
  ExpectUndisturbed();
}

TEST_F(AgentProgressTest, MetricsThatDoNotFitAreLeftOut) {
  std::string metrics = R"({"name": "first", "value": "1"})";
  for (int index = 0; index < 500; ++index) metrics += R"(, {"name": "another", "value": "1"})";
  EXPECT_THAT(Post(Saying(R"("progressPercentage": 7, "metrics": [)" + metrics + "]")), testing::EndsWith(" 200"));
  EXPECT_THAT(Call(Verb::kStatus).progress,
              testing::AllOf(HasSubstr("first"), HasSubstr(":7"), testing::SizeIs(testing::Le(channel::kMaxProgress))));
}

TEST_F(AgentTest, KeyIsHiddenFromTheTrainer) {
  RunScript("env; cat /proc/$PPID/environ");
  EXPECT_THAT(agent_->out(), testing::AllOf(HasSubstr("SHUNTER_AGENT_POD"), Not(HasSubstr(kKey))));
}

TEST_F(AgentTest, DetachedAgentEndsWithItsTrainer) {
  Run({"sh", "-c", "exit 5"});
  AwaitDeath();
  std::ofstream(folder_ / "mode") << channel::kDetached;
  EXPECT_EQ(agent_->Wait(), 5);
}

TEST_F(AgentTest, MissingCommandFailsAsInAShell) {
  Run({"no-such-trainer"});
  const Report report = AwaitDeath();
  EXPECT_EQ(report.exit_code, 127);
  EXPECT_THAT(report.output, HasSubstr("cannot run no-such-trainer: No such file"));
}

TEST_F(AgentTest, InstallsACopyThatAnyUserCanRun) {
  const std::string copy = folder_ / "copy";
  for (int time = 0; time < 2; ++time) EXPECT_EQ(test::RunCommand({test::kAgentBinary, "install", copy}).code, 0);
  EXPECT_EQ(std::filesystem::status(copy).permissions(), std::filesystem::perms(0555));
  EXPECT_THAT(test::RunCommand({copy, "version"}).out, testing::StartsWith("shunter-agent "));
}

}  // namespace
}  // namespace shunter::agent
