#include "bench/workloads.h"

#include <fmt/core.h>

#include <array>
#include <thread>

#include "bench/agents.h"
#include "bench/foreign_pods.h"
#include "bench/usage.h"
#include "sim/pod_watch.h"
#include "support/wait.h"

namespace shunter::bench {
namespace {

Batch Gang(const Trial& trial) { return {.name = "gang", .workers = trial.sizes().workers, .gpus = kGpusPerNode}; }

void MeasureStart(Trial& trial, const Batch& batch) {
  std::vector<kube::Request> requests = trial.contender().Prepare(batch);
  trial.Measure([&] { return trial.Start(batch, std::move(requests)); });
}

// One start is too short to time alone.
void SmallJob(Trial& trial) {
  const int repeats = trial.sizes().repeats;
  const auto median_start = [&] {
    std::vector<double> seconds;
    for (int index = 0; index < repeats; ++index) {
      const Batch batch{.name = fmt::format("small{}", index)};
      std::vector<kube::Request> requests = trial.contender().Prepare(batch);
      trial.arena().Settle(Duration(100));
      seconds.push_back(trial.Start(batch, std::move(requests)));
    }
    return SpreadOf(seconds).median;
  };
  trial.Measure(median_start, repeats);
}

void LargeGang(Trial& trial) { MeasureStart(trial, Gang(trial)); }

void Restart(Trial& trial) {
  const Batch gang = Gang(trial);
  Arena& arena = trial.arena();
  if (arena.tally().Await(gang.name, &PodTally::Counts::created, 0).created == 0) {
    trial.Start(gang, trial.contender().Prepare(gang));
    arena.Settle();
  }
  const std::string first_rank = fmt::format("{}={}-0,{}=0", sim::kJobLabel, gang.name, sim::kRankLabel);
  const sim::Pod worker = sim::Pod::From(arena.api().List("Pod", kNamespace, {.labels = first_rank}).at(0));
  const kube::Request crash{.method = "PATCH",
                            .path = sim::PodResource().ObjectPath(kNamespace, worker.name, "status"),
                            .body = sim::ExitPatch(worker, {.code = 1}, kube::WallTime()).value(),
                            .content_type = kube::kMergePatch};
  trial.Measure([&] {
    return Timed([&] {
      arena.sender().Send({crash});
      trial.contender().Recover(gang);
      trial.AwaitStarted(gang, 2 * gang.pods());
    });
  });
}

// The others can only replace the pods.
void RestartInPlace(Trial& trial) { trial.IsShunters() ? RestartUnderAgents(trial, Gang(trial)) : Restart(trial); }

void ManyJobs(Trial& trial) { MeasureStart(trial, {.name = "many", .jobs = trial.sizes().jobs}); }

// The small job comes when a tenth of the gang's pods exist. Once its own do, they are in the scheduler's hands.
void Overtake(Trial& trial) {
  const Batch gang = Gang(trial);
  const Batch small{.name = "small"};
  std::vector<kube::Request> gang_requests = trial.contender().Prepare(gang);
  std::vector<kube::Request> small_requests = trial.contender().Prepare(small);
  const double gang_seconds = Timed([&] {
    trial.arena().sender().Send(std::move(gang_requests));
    trial.arena().tally().Await(gang.name, &PodTally::Counts::created, gang.pods() / 10);
    const double until_created = Timed([&] {
      trial.arena().sender().Send(std::move(small_requests));
      trial.arena().tally().Await(small.name, &PodTally::Counts::created, small.pods());
    });
    trial.Record(kSeconds, until_created + Timed([&] { trial.AwaitStarted(small, small.pods()); }));
    trial.Record("of which until its pods exist", until_created);
    trial.AwaitStarted(gang, gang.pods());
  });
  trial.Record("the gang's seconds", gang_seconds);
}

// Memory is read before any job, and writes are counted while one runs.
void Idle(Trial& trial) {
  test::Operator leader(ChartDefaults());
  const pid_t process = leader.process().pid();
  test::Eventually([&] { return leader.Log().contains("msg=leading"); });
  trial.arena().Settle();
  if (!leader.Probe("/healthz") || leader.Metrics().empty()) test::Fail("the operator is not healthy");
  trial.Record("resident MiB", MemoryMib(process, "VmRSS"));
  trial.Record("of which anonymous", MemoryMib(process, "RssAnon"));

  const Batch batch{.name = "steady"};
  trial.Start(batch, SubmissionOf(batch));
  trial.arena().Settle();
  Arena::Writes before = trial.arena().CountWrites();
  const double cpu_before = CpuSeconds(process);
  std::this_thread::sleep_for(Seconds(trial.sizes().idle_seconds));
  trial.Record("CPU, % of a core", 100 * (CpuSeconds(process) - cpu_before) / trial.sizes().idle_seconds);
  for (const auto& [kind, count] : trial.arena().CountWrites()) {
    if (count != before[kind]) trial.Record("by anyone: " + kind, count - before[kind]);
  }
}

constexpr auto kWorkloads = std::to_array<Workload>({
    {.name = "small",
     .title = [](const Sizes& /*sizes*/) { return std::string("One job of 4 workers"); },
     .run = SmallJob,
     .standard = true},
    {.name = "gang",
     .title = [](const Sizes& sizes) { return fmt::format("One gang of {}", sizes.workers); },
     .run = LargeGang,
     .standard = true},
    {.name = "restart",
     .title = [](const Sizes& sizes) { return fmt::format("A gang of {} after one failure", sizes.workers); },
     .run = Restart,
     .standard = true},
    {.name = "many",
     .title = [](const Sizes& sizes) { return fmt::format("{} jobs of 4 at once", sizes.jobs); },
     .run = ManyJobs,
     .standard = true},
    {.name = "in-place",
     .title = [](const Sizes& sizes) { return fmt::format("A gang of {} after one failure, in place", sizes.workers); },
     .run = RestartInPlace,
     .own_network = true},
    {.name = "logging",
     .title = [](const Sizes& /*sizes*/) { return std::string("A trainer that only logs"); },
     .run = LogThroughAnAgent,
     .shunter_only = true,
     .nodes = 1},
    {.name = "overtake",
     .title = [](const Sizes& sizes) { return fmt::format("A job of 4 while a gang of {} starts", sizes.workers); },
     .run = Overtake,
     .shunter_only = true},
    {.name = "foreign",
     .title = [](const Sizes& sizes) { return fmt::format("{} pods of other people", sizes.foreign_pods); },
     .run = ForeignPods,
     .shunter_only = true},
    {.name = "idle",
     .title = [](const Sizes& sizes) { return fmt::format("Idle for {} s", sizes.idle_seconds); },
     .run = Idle,
     .shunter_only = true,
     .nodes = 2},
});

}  // namespace

std::span<const Workload> Workloads() { return kWorkloads; }

}  // namespace shunter::bench
