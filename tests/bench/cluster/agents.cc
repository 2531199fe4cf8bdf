#include "bench/agents.h"

#include <algorithm>
#include <thread>

#include "bench/usage.h"
#include "support/agent_host.h"
#include "support/control_plane.h"
#include "support/wait.h"

namespace shunter::bench {
namespace {

void RecordIdleAgents(Trial& trial, test::AgentHost& host, const Batch& gang) {
  std::vector<pid_t> agents;
  for (const sim::Value& pod :
       trial.arena().api().List("Pod", kNamespace, {.labels = std::string(sim::kJobLabel) + "=" + gang.name + "-0"})) {
    agents.push_back(host.AgentOf(sim::Pod::From(pod)));
  }
  const auto cpu = [&] {
    double seconds = 0;
    for (const pid_t agent : agents) seconds += CpuSeconds(agent);
    return seconds;
  };
  const double before = cpu();
  const int window = trial.sizes().idle_seconds;
  std::this_thread::sleep_for(Seconds(window));
  trial.Record("an idle agent's CPU, % of a core", 100 * (cpu() - before) / window / gang.pods());
  double peak = 0;
  for (const pid_t agent : agents) peak = std::max(peak, MemoryMib(agent, "VmRSS"));
  trial.Record("the largest agent's resident MiB", peak);
}

}  // namespace

void RestartUnderAgents(Trial& trial, Batch gang) {
  test::ControlPlane& plane = test::ControlPlane::Get();
  trial.arena().kubelet().UsePodNetwork();
  test::AgentHost host(plane.Connect(), trial.arena().kubelet(), plane.dir() / "agents");
  gang.command = host.TrainerCommand();
  gang.in_place = true;
  trial.Start(gang, trial.contender().Prepare(gang));
  const test::Trainer victim = host.AwaitTrainers(1, gang.pods()).front();
  trial.arena().Settle(Seconds(4));  // Longer than the operator waits to dial again.
  trial.Measure([&] {
    const auto failed = std::chrono::steady_clock::now();
    victim.Exit(1);
    const std::vector<test::Trainer> trainers = host.AwaitTrainers(2, gang.pods());
    if (std::ranges::any_of(trainers, &test::Trainer::overlapped)) test::Fail("a trainer started beside an old one");
    return std::chrono::duration<double>(std::ranges::max(trainers, {}, &test::Trainer::started).started - failed)
        .count();
  });
  trial.AwaitStarted(gang, gang.pods());
  RecordIdleAgents(trial, host, gang);
}

void LogThroughAnAgent(Trial& trial) {
  const std::string mode = test::ControlPlane::Get().WriteFile("detached");
  trial.arena().StopAllButApiServer();
  const auto time = [&](std::vector<std::string> wrapper) {
    // cat stands for the container runtime.
    wrapper.insert(wrapper.begin(),
                   {"env", "SHUNTER_AGENT_KEY=" + std::string(64, 'k'), "SHUNTER_AGENT_POD=pod",
                    "SHUNTER_AGENT_ADDRESS=" + sim::NewLoopbackAddress(), "SHUNTER_AGENT_MODE_FILE=" + mode, "bash",
                    "-c", R"(set -o pipefail; "$@" | cat >/dev/null)", "bash"});
    wrapper.insert(wrapper.end(),
                   {"awk", R"(BEGIN { for (i = 0; i < 1e6; ++i) { printf "step %d %90s\n", i, ""; fflush() } })"});
    return Timed([&] {
      if (const test::Output output = test::RunCommand(wrapper); output.code != 0) test::Fail(output.err);
    });
  };
  trial.Record("seconds with no agent", time({}));
  trial.Record(kSeconds, time({test::kAgentBinary, "run", "--"}));
}

}  // namespace shunter::bench
