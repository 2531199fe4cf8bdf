#include "lifecycle/demand.h"

#include <fmt/core.h>

#include <algorithm>

#include "lifecycle/reasons.h"

namespace shunter::lifecycle {
namespace {

template <typename T>
const T* Find(const Surroundings::ByKey<T>& objects, std::string_view key) {
  const auto found = objects.find(key);
  return found == objects.end() ? nullptr : &found->second;
}

template <typename T>
const T* FindBeside(const api::TrainJob& job, const Surroundings::ByKey<T>& objects, std::string_view name) {
  return Find(objects, api::KeyOf(job.meta.ns, name));
}

api::ResourceList RoomIn(const api::ResourceQuota& quota) {
  api::ResourceList room = quota.hard;
  for (auto& [key, left] : room) {
    if (const auto used = quota.used.find(key); used != quota.used.end()) left = left.Minus(used->second);
  }
  return room;
}

// An edit to the choice's resources or variables does not make it another choice: the checkpoint still fits.
std::optional<int> FindKeptChoice(const Blueprint& blueprint, std::string_view key) {
  if (const auto exact = FindChoice(blueprint, key)) return exact;
  const std::string_view shape = key.substr(0, key.rfind('/') + 1);
  const auto& choices = blueprint.workload.choices;
  const auto found = std::ranges::find_if(choices, [&](const auto& choice) { return choice.key.starts_with(shape); });
  return found == choices.end() ? std::nullopt : std::optional(static_cast<int>(found - choices.begin()));
}

void CloseLaterChoices(const Blueprint& blueprint, Time first_queued, Time now, placement::Demand& demand) {
  Time opens = first_queued;
  Time next_opens = first_queued;
  for (int position = -1; placement::Option & option : demand.options) {
    const render::Choice& choice = blueprint.workload.choices[static_cast<size_t>(option.choice)];
    if (std::exchange(position, choice.position) != choice.position) opens = next_opens;
    if (opens > now) option.opens_at = opens;
    next_opens = std::max<Time>(opens, first_queued + choice.wait);
  }
}

}  // namespace

placement::Demand CurrentDemand(const api::TrainJob& job, const api::InternalStatus& internal,
                                const Blueprint& blueprint, const Surroundings& surroundings, Time now) {
  placement::Demand demand = blueprint.demand;
  demand.cool_downs = internal.cool_downs;
  // What ran a moment ago and does not start again may only have met an outage of its registry.
  const bool was_restart = internal.restarting_since && !internal.ran_on.empty();
  demand.failed_to_start = internal.start_timeouts > 0 && !was_restart;
  std::ranges::copy_if(internal.avoided_nodes, std::back_inserter(demand.avoided_nodes),
                       [&](const api::AvoidedNode& node) { return node.until > now; });
  for (const std::string& name : blueprint.volume_claims) {
    const api::VolumeClaim* claim = FindBeside(job, surroundings.claims, name);
    const api::PersistentVolume* volume = claim != nullptr ? Find(surroundings.volumes, claim->volume) : nullptr;
    if (volume != nullptr && volume->nodes) demand.volumes.push_back(*volume->nodes);
  }
  // Pods that the server has refused will be refused again, until someone edits the job or mends the cluster.
  const auto& history = job.status.history;
  const bool refused = internal.setbacks > 0 && !history.empty() && history.back().cause == api::Cause::kCreateRefused;
  if (refused || (internal.start_timeouts > 0 && was_restart && !history.empty())) {
    const Time again = history.back().end_time + std::chrono::hours(1);
    if (again > now) demand.evicts_from = again;
  }
  if (const auto* quota = FindBeside(job, surroundings.quotas, internal.quota)) demand.quota_room = RoomIn(*quota);
  return demand;
}

std::expected<placement::Applicant, Problem> ApplicantFor(const api::TrainJob& job, const api::InternalStatus& internal,
                                                          const Blueprint& blueprint, const Surroundings& surroundings,
                                                          Time now) {
  const render::Workload& workload = blueprint.workload;
  const api::PriorityClass* priority = Find(surroundings.priority_classes, workload.priority_class);
  if (priority == nullptr && !workload.priority_class.empty()) {
    return std::unexpected(
        Problem{reason::kPriorityClassNotFound,
                fmt::format("spec.placement.priorityClassName: there is no PriorityClass \"{}\"; create "
                            "it, or name one from `kubectl get priorityclasses`",
                            workload.priority_class)});
  }
  for (const std::string& name : blueprint.volume_claims) {
    if (FindBeside(job, surroundings.claims, name) != nullptr) continue;
    return std::unexpected(
        Problem{reason::kVolumeClaimNotFound,
                fmt::format("the runtime mounts the PersistentVolumeClaim \"{}\", which this namespace "
                            "lacks; create it and the job starts",
                            name)});
  }

  placement::Applicant applicant{.job = job.meta.Key(),
                                 .created = job.meta.created.value_or(now),
                                 .waiting_since = internal.waiting_since.value_or(now),
                                 .admissions = internal.admission.number,
                                 .tenant = TenantOf(job, internal),
                                 .demand = CurrentDemand(job, internal, blueprint, surroundings, now)};
  // Its workers may take longer to go than its back-off, and it must not then be first again.
  if (applicant.demand.failed_to_start) applicant.created = applicant.waiting_since;
  applicant.tenant.priority = priority != nullptr ? priority->value : 0;
  if (workload.keep_choice && !internal.ran_on.empty()) {
    const auto kept = FindKeptChoice(blueprint, internal.ran_on);
    if (!kept) {
      return std::unexpected(
          Problem{reason::kInvalidSpec,
                  fmt::format("spec.placement.keepChoice: the job ran on {} (devices x workers), which is "
                              "no longer a choice; list it again, or set keepChoice to false",
                              internal.ran_on.substr(0, internal.ran_on.rfind('/')))});
    }
    std::erase_if(applicant.demand.options, [&](const placement::Option& option) { return option.choice != *kept; });
  }
  CloseLaterChoices(blueprint, internal.first_queued.value_or(now), now, applicant.demand);
  return applicant;
}

std::optional<Time> DeadlineOf(const api::TrainJob& job, const api::InternalStatus& internal) {
  constexpr int64_t kEndless = int64_t{1} << 40;
  const auto& seconds = job.spec.active_deadline_seconds;
  const auto start = internal.resumed ? internal.resumed : job.meta.created;
  return seconds && *seconds < kEndless && start ? std::optional(*start + Seconds(*seconds)) : std::nullopt;
}

placement::Tenant TenantOf(const api::TrainJob& job, const api::InternalStatus& internal) {
  placement::Tenant tenant{job.meta.ns, internal.admission.priority, DeadlineOf(job, internal)};
  if (const auto& concurrency = job.spec.concurrency) {
    tenant.group = api::KeyOf(job.meta.ns, concurrency->group);
    tenant.group_limit = concurrency->limit;
  }
  return tenant;
}

std::optional<int> FindChoice(const Blueprint& blueprint, std::string_view key) {
  const auto& choices = blueprint.workload.choices;
  const auto found = std::ranges::find(choices, key, &render::Choice::key);
  return found == choices.end() ? std::nullopt : std::optional(static_cast<int>(found - choices.begin()));
}

bool HasUnboundClaim(const api::TrainJob& job, const Blueprint& blueprint, const Surroundings& surroundings) {
  return std::ranges::any_of(blueprint.volume_claims, [&](const std::string& name) {
    const api::VolumeClaim* claim = FindBeside(job, surroundings.claims, name);
    return claim == nullptr || claim->volume.empty();
  });
}

}  // namespace shunter::lifecycle
