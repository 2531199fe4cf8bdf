#include "cli/queue_report.h"

#include <algorithm>

#include "api/progress.h"
#include "lifecycle/clock.h"
#include "lifecycle/takeover.h"
#include "manager/api_resources.h"

namespace shunter::cli {
namespace {

Result<std::vector<const engine::JobInfo*>> JobsIn(const ClusterView& view, const std::string& ns, bool with_finished) {
  if (ns.empty() && !view.Sees(manager::resource::TrainJobs()))
    return Error("you may not list TrainJobs in all namespaces; leave out -A, and choose one with -n");
  if (!view.sees_own_jobs) return Error("you may not list TrainJobs in the namespace " + ns);
  const engine::ClusterState& cluster = view.snapshot().cluster;
  std::vector<const engine::JobInfo*> jobs;
  cluster.ForEachJob(ns, [&](const std::string& /*key*/, const engine::JobInfo& info) {
    const api::TrainJob& job = *info.job;
    if ((with_finished || !job.status.IsFinished()) && !lifecycle::WhyLeftToTrainer(job, cluster.TrainerFor(job)))
      jobs.push_back(&info);
  });
  std::ranges::stable_sort(jobs, {}, [](const engine::JobInfo* info) { return info->job->meta.created; });
  return jobs;
}

// A job that finished before clocks were kept has only its history.
Seconds UsedBy(const api::TrainJobStatus& status, Time now) {
  Duration used = lifecycle::TimeUsed(status.internal, now);
  if (status.IsFinished() && used == Duration()) {
    for (const api::AttemptRecord& record : status.history) used += record.end_time - record.start_time;
  }
  return std::chrono::round<Seconds>(std::max(used, Duration()));
}

QueueLine LineOf(const engine::JobInfo& info, const ClusterView& view) {
  const api::TrainJob& job = *info.job;
  const api::TrainJobStatus& status = job.status;
  QueueLine line{.ns = job.meta.ns,
                 .name = job.meta.name,
                 .phase = status.phase,
                 .reason = status.reason,
                 .used = UsedBy(status, view.snapshot().world.now),
                 .has_devices = status.internal.IsPlaced(),
                 .progress = api::ProgressIn(status.trainer_status).percent};
  if (const auto& placement = status.placement) {
    std::tie(line.accelerator, line.count, line.num_nodes, line.tier) =
        std::tie(placement->accelerator, placement->count, placement->num_nodes, placement->tier);

  } else if (info.resolution.blueprint) {
    const render::Choice& choice = (*info.resolution.blueprint)->workload.choices[view.LikelyChoiceOf(info)];
    if (choice.devices) std::tie(line.accelerator, line.count) = std::tie(choice.devices->name, choice.devices->count);
    line.num_nodes = choice.num_nodes;
    line.tier = FirstTierOf(lifecycle::RequestedTierOf(choice, view.TeamOf(info)));
  }
  if (const auto limit = view.TimeLimitOf(info); limit && !status.IsFinished())
    line.left = std::max(*limit - line.used, Seconds());
  if (const auto deadline = lifecycle::DeadlineOf(job, status.internal); deadline && line.has_devices)
    KeepEarliest(line.left, std::max(std::chrono::round<Seconds>(*deadline - view.snapshot().world.now), Seconds()));
  if (const engine::Turn* turn = placement::FindIn(view.queue, job.meta.Key())) line.position = turn->position;
  if (view.published) line.position.reset();
  if (const auto turn = view.PublishedTurnOf(job))
    std::tie(line.position, line.reason) = std::tie(turn->position, turn->verdict.reason);
  std::tie(line.estimated_start, line.start_is_planned) = view.EstimateOf(job);
  return line;
}

}  // namespace

Result<QueueReport> ReportQueue(const ClusterView& view, const std::string& ns, bool with_finished) {
  const auto jobs = JobsIn(view, ns, with_finished);
  if (!jobs) return Error(jobs.error());
  QueueReport report{.now = view.snapshot().world.now, .all_namespaces = ns.empty(), .published = view.PublishedAt()};
  if (!view.SeesAllUse()) report.hidden = view.hidden;
  for (const engine::JobInfo* job : *jobs) report.jobs.push_back(LineOf(*job, view));
  std::ranges::stable_sort(report.jobs, {}, [](const QueueLine& line) {
    const bool finished = line.phase == api::Phase::kComplete || line.phase == api::Phase::kFailed;
    return std::tuple(finished, !line.has_devices, line.position.value_or(INT32_MAX));
  });
  return report;
}

Result<std::vector<simulator::TraceJob>> TraceOf(const ClusterView& view, const std::string& ns, bool with_finished) {
  const auto jobs = JobsIn(view, ns, with_finished);
  if (!jobs) return Error(jobs.error());
  std::vector<simulator::TraceJob> trace;
  for (const engine::JobInfo* info : *jobs) {
    const QueueLine line = LineOf(*info, view);
    if (line.num_nodes == 0 || !info->job->status.start_time) continue;
    trace.push_back({.name = line.name,
                     .submitted = info->job->meta.created.value_or(Time()),
                     .team = line.ns,
                     .workers = line.num_nodes,
                     .gpus_per_worker = line.count,
                     .accelerators = {line.accelerator},
                     .duration = line.used,
                     .limit = view.TimeLimitOf(*info)});
    const auto& sizes = info->job->spec.trainer.elastic;
    if (!sizes || line.num_nodes < sizes->min_nodes || line.num_nodes > sizes->max_nodes) continue;
    simulator::TraceJob& job = trace.back();
    job.max_workers = std::min(sizes->max_nodes, std::max(sizes->min_nodes + api::kMaxElasticSizes - 1, job.workers));
    job.min_workers = std::max(sizes->min_nodes, *job.max_workers - api::kMaxElasticSizes + 1);
    // As if it had had its last size all along.
    const devices::Catalogue& catalogue = view.snapshot().cluster.cache.catalogue();
    if (job.gpus() > 0 && !line.accelerator.contains("-mig-"))
      job.duration = Seconds(lifecycle::DeviceMillisUsed(info->job->status, catalogue, view.snapshot().world.now) /
                             1000 / job.gpus());
  }
  return trace;
}

}  // namespace shunter::cli
