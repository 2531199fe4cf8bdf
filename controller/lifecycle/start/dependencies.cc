// `spec.after`. It orders only a job's first start.

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "lifecycle/pass.h"
#include "lifecycle/reasons.h"

namespace shunter::lifecycle {
namespace {

std::vector<const api::Dependency*> Unmet(const api::TrainJob& job, const api::TrainJobStatus& status) {
  std::vector<const api::Dependency*> unmet;
  if (status.attempt > 0 || status.IsFinished()) return unmet;
  const auto& met = status.internal.met;
  for (const api::Dependency& dependency : job.spec.after) {
    if (std::ranges::find(met, dependency.name) == met.end()) unmet.push_back(&dependency);
  }
  return unmet;
}

const api::TrainJob* FindSibling(const Pass& pass, std::string_view name) {
  return pass.world.jobs.FindStored(api::KeyOf(pass.job.meta.ns, name));
}

// The shortest way from the job back to itself, or none.
std::vector<std::string> FindCycle(const Pass& pass) {
  const std::string& self = pass.job.meta.name;
  std::map<std::string_view, std::string_view> reached_from;
  std::vector<const api::TrainJob*> reached = {&pass.job};
  for (size_t next = 0; next < reached.size() && !reached_from.contains(self); ++next) {
    const api::TrainJob& job = *reached[next];
    for (const api::Dependency* dependency : Unmet(job, job.status)) {
      if (!reached_from.emplace(dependency->name, job.meta.name).second) continue;
      if (const api::TrainJob* sibling = FindSibling(pass, dependency->name)) reached.push_back(sibling);
    }
  }
  if (!reached_from.contains(self)) return {};
  std::vector<std::string> cycle = {self};
  do {
    cycle.emplace_back(reached_from.at(cycle.back()));
  } while (cycle.back() != self);
  std::ranges::reverse(cycle);
  return cycle;
}

}  // namespace

bool FollowDependencies(Pass& pass) {
  for (const api::Dependency* dependency : Unmet(pass.job, pass.status)) {
    const api::TrainJob* sibling = FindSibling(pass, dependency->name);
    if (sibling == nullptr || !sibling->status.IsFinished()) continue;
    if (sibling->status.phase == api::Phase::kFailed && dependency->when == api::Outcome::kComplete) {
      Finish(
          pass, api::Phase::kFailed, reason::kDependencyFailed,
          fmt::format(
              "spec.after: the job {} failed ({}); submit both again, or this one with `when: Finished` to run however "
              "it ends",
              dependency->name, sibling->status.reason));
      return true;
    }
    pass.internal.met.push_back(dependency->name);
  }
  return false;
}

bool AwaitDependencies(Pass& pass) {
  const std::vector<const api::Dependency*> unmet = Unmet(pass.job, pass.status);
  if (unmet.empty()) return false;
  std::vector<std::string> missing;
  std::vector<std::string> awaited;
  for (const api::Dependency* dependency : unmet) {
    if (FindSibling(pass, dependency->name) == nullptr) missing.push_back(dependency->name);
    awaited.push_back(dependency->name + (dependency->when == api::Outcome::kComplete ? " to complete" : " to finish"));
  }
  if (const std::vector<std::string> cycle = FindCycle(pass); !cycle.empty()) {
    pass.Explain(reason::kDependencyCycle,
                 fmt::format("spec.after: these jobs wait for each other: {}; remove one of those entries",
                             Join(cycle, " after ")),
                 Notify::kWarning);
  } else if (!missing.empty()) {
    pass.Explain(reason::kDependencyNotFound,
                 fmt::format("spec.after: this namespace has no TrainJob {}; submit it, or remove the entry",
                             Join(missing, " or ")),
                 Notify::kWarning);
  } else {
    pass.Explain(reason::kWaitingForJob, "waiting for " + Join(awaited, ", "), Notify::kNormal);
  }
  return true;
}

bool IsAwaited(const Pass& pass) {
  return std::ranges::any_of(pass.world.jobs.DependantsOf(pass.job.meta.Key()), [&](const api::TrainJob* other) {
    const auto is_this_job = [&](const api::Dependency* dependency) { return dependency->name == pass.job.meta.name; };
    return !other->unreadable_status && !other->meta.deleted &&
           std::ranges::any_of(Unmet(*other, other->status), is_this_job);
  });
}

}  // namespace shunter::lifecycle
