#include "bench/trial.h"

#include <fmt/core.h>

#include <chrono>

#include "bench/usage.h"
#include "support/wait.h"

namespace shunter::bench {

double Timed(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double Trial::Start(const Batch& batch, std::vector<kube::Request> requests) {
  return Timed([&] {
    arena_.sender().Send(std::move(requests));
    AwaitStarted(batch, batch.pods());
  });
}

void Trial::AwaitStarted(const Batch& batch, int pods) {
  arena_.sender().Finish();
  const int created = arena_.tally().Await(batch.name, &PodTally::Counts::started, pods).created;
  if (created != pods) test::Fail(fmt::format("{} took {} pods, not {}", batch.name, created, pods));
}

void Trial::Measure(const std::function<double()>& work, int repeats) {
  const std::optional<pid_t> process = contender().process();
  const auto own_cpu = [&] { return process ? CpuSeconds(*process) : 0; };
  Arena::Writes writes_before = arena_.CountWrites();
  const double plane_before = arena_.ControlPlaneCpuSeconds();
  const double own_before = own_cpu();

  Record(kSeconds, work());
  arena_.Settle();

  Record("control plane CPU seconds", (arena_.ControlPlaneCpuSeconds() - plane_before) / repeats);
  if (process) Record("controller CPU seconds", (own_cpu() - own_before) / repeats);
  double all = 0;
  for (const auto& [kind, count] : arena_.CountWrites()) {
    const double writes = (count - writes_before[kind]) / repeats;
    // Leases are renewed by the clock, whatever the work.
    if (writes == 0 || kind.ends_with(" leases")) continue;
    Record(std::string(kWritesOf) + kind, writes);
    all += writes;
  }
  Record("API writes", all);
}

void Trial::Record(const std::string& measure, double value) {
  samples_.push_back({std::string(kind_.name), workload_, measure, value});
}

Contender& Trial::contender() {
  if (!contender_) {
    contender_ = kind_.make(arena_);
    const Batch warm_up{.name = "warm"};
    Start(warm_up, contender_->Prepare(warm_up));
    arena_.Settle();
  }
  return *contender_;
}

void Trial::RecordTotals() {
  const std::optional<pid_t> process = contender_ ? contender_->process() : std::nullopt;
  if (!process) return;
  Record("controller peak MiB", MemoryMib(*process, "VmHWM"));
  Record("controller CPU seconds in all", CpuSeconds(*process));
}

}  // namespace shunter::bench
