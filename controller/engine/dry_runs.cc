#include "engine/dry_runs.h"

#include <algorithm>
#include <utility>

namespace shunter::engine {
namespace {

// A burst of like jobs costs one call in this time.
constexpr Seconds kFreshFor{5};
// A new leader has more urgent calls than those for jobs whose status it agrees with.
constexpr Seconds kTakeover{60};
constexpr int kMaxRepeatDoublings = 6;

lifecycle::DryRunResults ResultsOf(const JobDryRuns& dry_runs) {
  lifecycle::DryRunResults results;
  for (const auto& [pod, run, rule, of_plan] : dry_runs.of_choices) {
    if (run->result != lifecycle::DryRunResult()) results[{pod.choice, pod.role}] = run->result;
  }
  for (const auto& [pod, run, rule, of_plan] : dry_runs.of_plan) {
    if (!run->result.refusal.empty()) results[{pod.choice, pod.role}].refusal = run->result.refusal;
    for (const api::Requirement& requirement : run->result.node_requirements)
      results[{pod.choice, pod.role}].node_requirements.push_back(requirement);
  }
  return results;
}

}  // namespace

void DryRuns::BeginLeading() { pause_until_ = now_.steady + kTakeover; }

void DryRuns::Apply(JobInfo& job) {
  JobDryRuns& dry_runs = job.dry_runs;
  for (auto& [pod, run, rule, of_plan] : dry_runs.of_choices) {
    // What was refused may be just where the other job's pod differs.
    if (!run->result.refusal.empty() && run->job_uid != job.job->meta.uid) run = std::make_shared<DryRun>();
  }
  if (job.Intended().internal.IsPlaced()) dry_runs.of_plan.clear();
  lifecycle::DryRunResults results = ResultsOf(dry_runs);
  if (results == dry_runs.applied) return;
  dry_runs.applied = std::move(results);
  job.resolution.Admit(dry_runs.applied);
}

bool DryRuns::AllowStep(JobInfo& job, const lifecycle::Children& children) {
  const api::TrainJob& stored = *job.job;
  const bool will_seat = stored.status.internal.Is<api::Starting>() || stored.status.internal.Is<api::Stopping>();
  if (!will_seat || !job.resolution.blueprint || stored.meta.deleted || stored.spec.suspend) return true;
  ListChoices(job);
  Apply(job);
  // Admission may have changed since the plan was made.
  const bool refused =
      std::ranges::any_of(children.workers, [](const auto& worker) { return worker->unschedulable.has_value(); });
  if (refused && std::exchange(job.dry_runs.rechecked_attempt, stored.status.attempt) != stored.status.attempt)
    Refresh(job, job.dry_runs.of_choices, Instant::max());
  const auto is_answered = [](const JobDryRuns::Entry& entry) { return entry.run->answered.has_value(); };
  return std::ranges::all_of(job.dry_runs.of_choices, is_answered) ||
         Refresh(job, job.dry_runs.of_choices, Instant::min());
}

bool DryRuns::AllowVerdict(JobInfo& job, const placement::Verdict& verdict, const lifecycle::Decision& decision) {
  if (!job.resolution.blueprint || !*job.resolution.blueprint) return true;
  JobDryRuns& dry_runs = job.dry_runs;
  const Instant now = now_.steady;
  if (dry_runs.of_choices.empty() && decision.change == lifecycle::StatusChange::kNone && now < pause_until_) {
    queue_.AddAt(job.Key(), pause_until_);
    return true;
  }
  ListChoices(job);
  // It counts from the grant, or slow answers would outdate each other in turn.
  const Instant fresh = now - kFreshFor - (verdict.plan ? now_.wall - verdict.plan->admission.time : Duration());
  const bool evicts = verdict.plan && !verdict.plan->victims.empty();
  if (evicts) ListPlan(job, *verdict.plan);
  const bool planned = Refresh(job, dry_runs.of_plan, evicts ? fresh : Instant::min()) || !evicts;
  if (!Refresh(job, dry_runs.of_choices, verdict.plan ? fresh : Instant::min()) || !planned) return false;
  if (ResultsOf(dry_runs) == dry_runs.applied) return true;
  state_.WakeJob(job.Key());
  return false;
}

void DryRuns::ListChoices(JobInfo& job) {
  if (!job.dry_runs.of_choices.empty()) return;
  if (shared_.size() > sweep_at_size_) {
    std::erase_if(shared_, [](const auto& entry) { return entry.second.expired(); });
    sweep_at_size_ = 2 * shared_.size();
  }
  const render::Workload& workload = (*job.resolution.blueprint)->workload;
  for (lifecycle::DryRunPod& pod : lifecycle::PodsOfChoices(workload, state_.cache.catalogue())) {
    std::weak_ptr<DryRun>& known = shared_[lifecycle::CacheKeyOf(workload, pod)];
    std::shared_ptr<DryRun> run = known.lock();
    if (!run || !run->result.refusal.empty()) known = run = std::make_shared<DryRun>();
    job.dry_runs.of_choices.push_back({std::move(pod), std::move(run)});
  }
}

void DryRuns::ListPlan(JobInfo& job, const placement::Plan& plan) const {
  Entries& entries = job.dry_runs.of_plan;
  const lifecycle::Blueprint& blueprint = **job.resolution.blueprint;
  for (const lifecycle::DryRunPod& pod : lifecycle::PodsOfPlan(blueprint, state_.cache, plan)) {
    const auto known = std::ranges::find_if(entries, [&](const JobDryRuns::Entry& entry) {
      return entry.pod.choice == pod.choice && entry.pod.role == pod.role;
    });
    if (known != entries.end()) {
      known->pod = pod;
      continue;
    }
    entries.push_back({.pod = pod, .run = std::make_shared<DryRun>(), .of_plan = true});
    if (pod.role != blueprint.workload.nodes) continue;
    for (lifecycle::NeighbourRule& rule : lifecycle::NeighbourRulesOf(blueprint, state_.related))
      entries.push_back({pod, std::make_shared<DryRun>(), std::move(rule), /*of_plan=*/true});
  }
}

// Asks for what is missing, older than `since` or due again. True if none is missing or older.
bool DryRuns::Refresh(JobInfo& job, Entries& entries, Instant since) {
  const std::string key = job.Key();
  bool complete = true;
  for (const JobDryRuns::Entry& entry : entries) {
    DryRun& run = *entry.run;
    const bool stale = !run.answered || *run.answered < since;
    complete = complete && !stale;
    if (stale || (run.repeat_at && *run.repeat_at <= now_.steady)) {
      if (run.waiting.empty()) commands_.emplace_back(CheckPod{job.job, *job.resolution.blueprint, entry});
      run.waiting.insert(key);
    } else if (run.repeat_at) {
      queue_.AddAt(key, *run.repeat_at);
    }
  }
  return complete;
}

void DryRuns::Answer(const CheckPod& check, const PodCheck& result) {
  const auto& [pod, shared, rule, of_plan] = check.entry;
  const render::Workload& workload = check.blueprint->workload;
  DryRun& run = *shared;
  if (rule) run.result = {};
  bool settled = false;
  if (const auto* admitted = std::get_if<api::PodSpec>(&result)) {
    run.result = {.needs = lifecycle::NeedsChangedBy(*admitted, workload, pod)};
    settled = of_plan || (!run.result.needs && admitted->runtime_class_name.empty());
  } else if (const auto* refusal = std::get_if<lifecycle::CreateRefusal>(&result)) {
    // The plan itself counts the quotas, with what its victims would free.
    run.result.refusal = refusal->quota.empty() ? refusal->message : "";
    settled = of_plan && !refusal->quota.empty();
  } else if (const auto* neighbours = std::get_if<std::vector<lifecycle::Neighbour>>(&result)) {
    auto required =
        lifecycle::RequirementOf(*rule, lifecycle::RenderDryRun(workload, pod).meta, *neighbours, state_.cache);
    if (required) run.result.node_requirements.push_back(std::move(*required));
    settled = !required;
  } else if (of_plan) {
    // Without an answer a job is planned as it is rendered, but nobody is evicted for it.
    const bool transient = std::get<NoAnswer>(result).transient;
    run.result.refusal =
        transient ? "the API server did not answer a check of the job's pods, so it evicts nobody yet" : "";
    settled = rule && !transient;
  }
  run.job_uid = check.job->meta.uid;
  run.answered = now_.steady;
  run.repeat_at.reset();
  if (!settled) run.repeat_at = now_.steady + Doubled(Seconds(1), run.repeats++, kMaxRepeatDoublings);
  for (const std::string& key : std::exchange(run.waiting, {})) state_.WakeJob(key);
}

}  // namespace shunter::engine
