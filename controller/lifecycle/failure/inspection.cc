#include <algorithm>

#include "lifecycle/failure/evidence.h"
#include "lifecycle/failure/recovery.h"

namespace shunter::lifecycle {
namespace {

// The earliest failures of an attempt are the ones that tell.
constexpr size_t kMaxLogs = 16;
// Events and exits are dated to the second, and by different processes.
constexpr Seconds kClockSlack{5};
// The kubelet tries a mount again at least this often.
constexpr Seconds kMountRetry{150};

bool TellsOfStop(const api::PodEvent& event, const api::Worker& worker) {
  if (event.kind != api::PodEvent::Kind::kStopped || !worker.exit || worker.pod_failure) return false;
  if (!event.container.empty() && event.container != worker.exit->container) return false;
  // A sidecar may fill a volume after the trainer has finished.
  return !worker.exit->time || event.first_seen <= *worker.exit->time + kClockSlack;
}

bool TellsOfBlock(const api::PodEvent& event, const api::Worker& worker, Time now) {
  return event.kind == api::PodEvent::Kind::kBlocked && !worker.started && !worker.initializing && !worker.blocked &&
         event.last_seen + kMountRetry > now;
}

std::optional<TorchrunSummary> BareSummaryOf(const api::Worker& worker) {
  const auto summary = worker.exit && worker.exit->code == 1 ? SummaryIn(worker.exit->message) : std::nullopt;
  return summary && !summary->has_traceback ? summary : std::nullopt;
}

void Inspect(WorkerPtr& worker, const Children& children, Time now, bool may_succeed) {
  const auto edit = [&]() -> api::Worker& {
    auto copy = std::make_shared<api::Worker>(*worker);
    worker = copy;
    return *copy;
  };
  for (auto [entry, end] = children.pod_events.equal_range(worker->uid); entry != end; ++entry) {
    const api::PodEvent& event = entry->second;
    if (TellsOfStop(event, *worker)) edit().pod_failure = event.notice;
    if (TellsOfBlock(event, *worker, now)) edit().blocked = event.notice;
  }
  if (!worker->exit) return;
  if (may_succeed && worker->limits_storage && worker->exit->unprompted && !worker->pod_failure &&
      !children.events_read.contains(worker->uid)) {
    edit().events_unread = true;
  }
  const auto output = children.script_outputs.find(worker->uid);
  if (output == children.script_outputs.end() || output->second.empty()) return;
  if (const auto summary = BareSummaryOf(*worker)) edit().exit->message = JoinOutput(output->second, *summary);
}

bool SeeksCause(const api::TrainJobStatus& status) {
  return status.internal.Is<api::Stopping>() && !status.history.empty() && status.history.back().counted &&
         BlameIn(status.history.back()) > Blame::kOwn;
}

}  // namespace

JobPods Inspected(JobPods pods, const Children& children, Time now) {
  for (auto* workers : {&pods.current, &pods.steps, &pods.stale}) {
    for (WorkerPtr& worker : *workers) {
      if (worker) Inspect(worker, children, now, /*may_succeed=*/workers != &pods.stale);
    }
  }
  return pods;
}

void InspectEnded(Pass& pass) {
  const api::InternalStatus& internal = pass.internal;
  for (const auto* workers : {&pass.pods.current, &pass.pods.steps, &pass.departed.current, &pass.departed.steps}) {
    std::ranges::copy_if(*workers, std::back_inserter(pass.out.actions.read_events), [&](const WorkerPtr& worker) {
      return worker && worker->events_unread && !(worker->step && internal.steps.done.contains(worker->rank));
    });
  }
  const bool stopping = internal.Is<api::Stopping>();
  if (stopping && !SeeksCause(pass.status)) return;
  const auto& outputs = pass.children.script_outputs;
  const auto has_unread_log = [&](const WorkerPtr& worker) {
    return worker && BareSummaryOf(*worker) && !outputs.contains(worker->uid);
  };
  std::vector<WorkerPtr>& logs = pass.out.actions.read_logs;
  std::ranges::copy_if(pass.pods.current, std::back_inserter(logs), has_unread_log);
  if (stopping) std::ranges::copy_if(pass.pods.stale, std::back_inserter(logs), has_unread_log);
  std::ranges::stable_sort(logs, {}, [](const WorkerPtr& worker) { return worker->exit->time; });
  logs.resize(std::min(logs.size(), kMaxLogs - std::min(kMaxLogs, outputs.size())));
}

void KeepUnreadLogs(Pass& pass) {
  if (!SeeksCause(pass.job.status)) return;
  Actions& actions = pass.out.actions;
  std::erase_if(actions.remove, [&](const Deletion& deletion) {
    return std::ranges::find(actions.read_logs, deletion.worker) != actions.read_logs.end();
  });
  for (Deletion& deletion : actions.remove) deletion.only_as_seen = true;
}

}  // namespace shunter::lifecycle
