#include "manager/dry_runs.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "api/codec.h"
#include "base/text.h"
#include "kube/json.h"
#include "manager/api_resources.h"
#include "manager/requests.h"

namespace shunter::manager {
namespace {

// A burst of like jobs costs one call in this time.
constexpr Seconds kFreshFor{5};
// A new leader has more urgent calls than those for jobs whose status it agrees with.
constexpr Seconds kTakeover{60};
constexpr int kMaxDoublings = 6;

bool MayPass(const kube::Response& failure) { return failure.code == 0 || failure.code == 429 || failure.code >= 500; }

std::vector<lifecycle::Neighbour> NeighboursIn(const nlohmann::json& list) {
  std::vector<lifecycle::Neighbour> neighbours;
  for (const nlohmann::json& object : kube::Member(list, "items")) {
    const auto pod = api::DecodePod(object);
    if (!pod || (pod->worker && !pod->worker->HoldsResources())) continue;
    neighbours.push_back(
        {api::DecodeMeta(object), pod->worker ? pod->worker->node : pod->node, pod->worker && pod->worker->spot});
  }
  return neighbours;
}

lifecycle::DryRunResults ResultsOf(const JobDryRuns& dry_runs) {
  lifecycle::DryRunResults results;
  for (const auto& [sample, run, rule] : dry_runs.of_choices) {
    if (run->result != lifecycle::DryRunResult()) results[{sample.choice, sample.role}] = run->result;
  }
  for (const auto& [sample, run, rule] : dry_runs.of_plan) {
    if (!run->result.refusal.empty()) results[{sample.choice, sample.role}].refusal = run->result.refusal;
    for (const api::Requirement& requirement : run->result.reach)
      results[{sample.choice, sample.role}].reach.push_back(requirement);
  }
  return results;
}

}  // namespace

void DryRuns::Apply(JobState& job) {
  JobDryRuns& dry_runs = job.dry_runs;
  for (auto& [sample, run, rule] : dry_runs.of_choices) {
    // What was refused may be just where the other job's pod differs.
    if (!run->result.refusal.empty() && run->job_uid != job.job->meta.uid) run = std::make_shared<DryRun>();
  }
  if (job.Intended().internal.stage != api::Stage::kWaiting) dry_runs.of_plan.clear();
  lifecycle::DryRunResults results = ResultsOf(dry_runs);
  if (results == dry_runs.applied) return;
  dry_runs.applied = std::move(results);
  job.resolution.blueprint = std::make_shared<const lifecycle::Blueprint>(
      lifecycle::BlueprintFor((*job.resolution.blueprint)->workload, dry_runs.applied));
}

bool DryRuns::AllowStep(JobState& job, const lifecycle::Children& children) {
  const api::TrainJob& stored = *job.job;
  const api::Stage stage = stored.status.internal.stage;
  const bool will_seat = stage == api::Stage::kStarting || stage == api::Stage::kStopping;
  if (!will_seat || !job.resolution.blueprint || stored.meta.deleted || stored.spec.suspend) return true;
  ListChoices(job);
  Apply(job);
  // Admission may have changed since the plan was made.
  const bool refused =
      std::ranges::any_of(children.workers, [](const auto& pod) { return pod->unschedulable.has_value(); });
  if (refused && std::exchange(job.dry_runs.rechecked_attempt, stored.status.attempt) != stored.status.attempt)
    Refresh(job, job.dry_runs.of_choices, kube::Instant::max());
  const auto is_answered = [](const JobDryRuns::Entry& entry) { return entry.run->answered.has_value(); };
  return std::ranges::all_of(job.dry_runs.of_choices, is_answered) ||
         Refresh(job, job.dry_runs.of_choices, kube::Instant::min());
}

bool DryRuns::AllowVerdict(JobState& job, const placement::Verdict& verdict, const lifecycle::Decision& decision) {
  JobDryRuns& dry_runs = job.dry_runs;
  const kube::Instant now = kube::Clock::now();
  KeepEarliest(first_verdict_, now);
  if (dry_runs.of_choices.empty() && decision.change == lifecycle::StatusChange::kNone &&
      now < *first_verdict_ + kTakeover) {
    queue_.AddAt(job.job->meta.Key(), *first_verdict_ + kTakeover);
    return true;
  }
  ListChoices(job);
  const kube::Instant fresh = now - kFreshFor;
  const bool evicts = verdict.plan && !verdict.plan->victims.empty();
  if (evicts) ListPlan(job, *verdict.plan);
  const bool planned = Refresh(job, dry_runs.of_plan, evicts ? fresh : kube::Instant::min()) || !evicts;
  if (!Refresh(job, dry_runs.of_choices, verdict.plan ? fresh : kube::Instant::min()) || !planned) return false;
  if (ResultsOf(dry_runs) == dry_runs.applied) return true;
  state_.WakeJob(job.job->meta.Key());
  return false;
}

void DryRuns::ListChoices(JobState& job) {
  if (!job.dry_runs.of_choices.empty()) return;
  if (by_likeness_.size() > sweep_at_size_) {
    std::erase_if(by_likeness_, [](const auto& entry) { return entry.second.expired(); });
    sweep_at_size_ = 2 * by_likeness_.size();
  }
  const render::Workload& workload = (*job.resolution.blueprint)->workload;
  for (lifecycle::Sample& sample : lifecycle::SamplesOfChoices(workload, state_.books.catalogue())) {
    std::weak_ptr<DryRun>& known = by_likeness_[lifecycle::LikenessOf(workload, sample)];
    std::shared_ptr<DryRun> run = known.lock();
    if (!run || !run->result.refusal.empty()) known = run = std::make_shared<DryRun>();
    job.dry_runs.of_choices.push_back({std::move(sample), std::move(run)});
  }
}

void DryRuns::ListPlan(JobState& job, const placement::Plan& plan) const {
  Entries& entries = job.dry_runs.of_plan;
  const lifecycle::Blueprint& blueprint = **job.resolution.blueprint;
  for (const lifecycle::Sample& sample : lifecycle::SamplesOfPlan(blueprint, state_.books, plan)) {
    const auto known = std::ranges::find_if(entries, [&](const JobDryRuns::Entry& entry) {
      return entry.sample.choice == sample.choice && entry.sample.role == sample.role;
    });
    if (known != entries.end()) {
      known->sample = sample;
      continue;
    }
    entries.push_back({sample, std::make_shared<DryRun>()});
    if (sample.role != blueprint.workload.nodes) continue;
    for (lifecycle::NeighbourRule& rule : lifecycle::NeighbourRulesOf(blueprint.workload.Nodes().pod.spec))
      entries.push_back({sample, std::make_shared<DryRun>(), std::move(rule)});
  }
}

// Asks for what is missing, older than `since` or due again. True if none is missing or older.
bool DryRuns::Refresh(JobState& job, Entries& entries, kube::Instant since) {
  const std::string key = job.job->meta.Key();
  bool complete = true;
  for (const JobDryRuns::Entry& entry : entries) {
    DryRun& run = *entry.run;
    const bool stale = !run.answered || *run.answered < since;
    complete = complete && !stale;
    if ((stale && !run.failed) || (run.repeat_at && *run.repeat_at <= kube::Clock::now())) {
      if (run.waiting.empty())
        entry.rule ? FindNeighbours(job, entry) : Send(job, entry, &entries == &job.dry_runs.of_plan);
      run.waiting.insert(key);
    } else if (run.repeat_at) {
      queue_.AddAt(key, *run.repeat_at);
    }
  }
  return complete;
}

void DryRuns::Send(const JobState& job, const JobDryRuns::Entry& entry, bool of_plan) {
  const auto make = [blueprint = *job.resolution.blueprint, sample = entry.sample] {
    return DryRunRequest(lifecycle::RenderSample(blueprint->workload, sample));
  };
  calls_.ForCluster(make, [this, blueprint = *job.resolution.blueprint, stored = job.job, entry,
                           of_plan](const kube::Response& response) {
    DryRun& run = *entry.run;
    const render::Workload& workload = blueprint->workload;
    const auto refusal = RefusalOfWorker(response, *stored);
    bool settled = false;
    if (const auto admitted = AdmittedIn(response)) {
      run.result = {.needs = lifecycle::NeedsChangedBy(*admitted, workload, entry.sample)};
      settled = of_plan || (!run.result.needs && admitted->runtime_class_name.empty());
    } else if (refusal) {
      // The plan itself counts the quotas, with what its victims would free.
      run.result.refusal = refusal->quota.empty() ? refusal->message : "";
      settled = of_plan && !refusal->quota.empty();
    }
    run.job_uid = stored->meta.uid;
    // With no answer a job is planned as it is rendered, but evicts nobody yet.
    Finish(run, !of_plan || refusal || !MayPass(response), settled);
  });
}

void DryRuns::FindNeighbours(const JobState& job, const JobDryRuns::Entry& entry) {
  const api::ObjectMeta pod = lifecycle::RenderSample((*job.resolution.blueprint)->workload, entry.sample).meta;
  const api::PodAffinityTerm& term = entry.rule->term;
  const std::string ns = term.namespace_selector || !term.namespaces.empty() ? "" : pod.ns;
  std::vector<std::string> labels;
  for (const auto& [key, value] : term.pods->labels) labels.push_back(fmt::format("{}={}", key, value));
  const auto make = [ns, selector = Join(labels, ",")] {
    return ListRequest(resource::Pods(), ns, {.labels = selector});
  };
  calls_.ForCluster(make, [this, entry, pod](const kube::Response& response) {
    DryRun& run = *entry.run;
    const auto list = ListIn(response);
    if (!list) return Finish(run, !MayPass(response), /*settled=*/false);
    run.result = {};
    if (auto requirement = lifecycle::RequirementOf(*entry.rule, pod, NeighboursIn(*list), state_.books))
      run.result.reach.push_back(std::move(*requirement));
    Finish(run, /*answered=*/true, run.result.reach.empty());
  });
}

void DryRuns::Finish(DryRun& run, bool answered, bool settled) {
  const kube::Instant now = kube::Clock::now();
  if (answered) run.answered = now;
  run.repeat_at = settled ? std::nullopt : std::optional(now + Doubled(Seconds(1), run.repeats++, kMaxDoublings));
  run.failed = !answered;
  for (const std::string& key : std::exchange(run.waiting, {})) state_.WakeJob(key);
}

}  // namespace shunter::manager
