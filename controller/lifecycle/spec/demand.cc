#include "lifecycle/spec/demand.h"

#include <fmt/core.h>

#include <algorithm>

#include "lifecycle/clock.h"
#include "lifecycle/reasons.h"

namespace shunter::lifecycle {
namespace {

using placement::FindIn;

void AddQuotas(const api::TrainJob& job, const std::string& exceeded, const Blueprint& blueprint,
               const RelatedObjects& related, placement::Demand& demand) {
  const std::string prefix = api::KeyOf(job.meta.ns, "");
  for (auto entry = related.quotas.lower_bound(prefix);
       entry != related.quotas.end() && entry->first.starts_with(prefix); ++entry) {
    const api::ResourceQuota& quota = entry->second;
    std::string name = quota.key.substr(prefix.size());
    demand.exceeded_quota = demand.exceeded_quota || name == exceeded;
    if (name == exceeded || api::Selects({.expressions = quota.scopes}, blueprint.quota_scopes))
      demand.quotas.push_back({std::move(name), quota.hard, quota.used, !quota.scopes.empty()});
  }
}

void AddVolumes(const api::TrainJob& job, const Blueprint& blueprint, const RelatedObjects& related,
                placement::Demand& demand) {
  for (const std::string& name : blueprint.volume_claims) {
    const api::VolumeClaim* claim = related.FindClaim(job.meta.ns, name);
    const api::PersistentVolume* volume = claim != nullptr ? FindIn(related.volumes, claim->volume) : nullptr;
    if (claim != nullptr && claim->volume.empty() && claim->binds_alone) demand.pending_claim = name;
    if (volume == nullptr) continue;
    if (volume->nodes) demand.volumes.push_back(*volume->nodes);
    if (volume->single_node && std::ranges::count(blueprint.shared_claims, name) > 0) demand.single_node_claim = name;
  }
  if (demand.single_node_claim.empty()) return;
  for (placement::Option& option : demand.options) {
    if (option.workers > 1 && std::ranges::count(option.together_by, api::kHostLabel) == 0)
      option.together_by.emplace_back(api::kHostLabel);
  }
}

// Whether the last attempt has shown that the next would probably end alike, unless someone edits the job or mends the
// cluster.
bool WouldFailAgain(const api::TrainJob& job, const api::InternalStatus& internal, const Blueprint& blueprint) {
  if (internal.backoff.setbacks == 0 || job.status.history.empty()) return false;
  const api::Cause cause = job.status.history.back().cause;
  const bool had_nodes =
      internal.avoid.pinning && !internal.avoid.cool_downs.empty() && !internal.avoid.cool_downs.back().growth_only;
  return cause == api::Cause::kCreateRefused || (cause == api::Cause::kScheduleTimeout && had_nodes &&
                                                 (blueprint.unseen_constraints || internal.backoff.setbacks > 1));
}

// What keeps the job out of the queue for a claim, once the choices that the claim rules out are dropped.
std::optional<Problem> CheckClaims(const api::TrainJob& job, const Blueprint& blueprint, const RelatedObjects& related,
                                   placement::Demand& demand) {
  if (const std::string& name = blueprint.workload.resource_claims.missing_template; !name.empty()) {
    return Problem{reason::kClaimTemplateNotFound,
                   fmt::format("the workers claim devices by the ResourceClaimTemplate \"{}\", which this namespace "
                               "lacks; create it and the job starts",
                               name)};
  }
  for (const std::string& name : blueprint.volume_claims) {
    const api::VolumeClaim* claim = related.FindClaim(job.meta.ns, name);
    if (claim == nullptr) {
      return Problem{
          reason::kVolumeClaimNotFound,
          fmt::format("the workers mount the PersistentVolumeClaim \"{}\", which this namespace lacks; create "
                      "it and the job starts",
                      name)};
    }
    if (!claim->single_pod || std::ranges::count(blueprint.shared_claims, name) == 0) continue;
    std::erase_if(demand.options, [](const placement::Option& option) { return option.workers > 1; });
    if (!demand.options.empty()) continue;
    return Problem{reason::kInvalidSpec,
                   fmt::format("the workers share the PersistentVolumeClaim \"{}\", which is ReadWriteOncePod; make it "
                               "again as ReadWriteMany, or set numNodes to 1",
                               name)};
  }
  return std::nullopt;
}

std::expected<int, Problem> PriorityOf(const std::string& name, const RelatedObjects& related) {
  if (name.empty()) return 0;
  // Every cluster has two such classes, and no administrator can take them away.
  if (name.starts_with("system-")) {
    return std::unexpected(Problem{
        reason::kInvalidSpec,
        fmt::format("spec.placement.priorityClassName: \"{}\" is for the cluster's own pods; remove it, or name "
                    "a class from `kubectl get priorityclasses` that does not begin with system-",
                    name)});
  }
  if (const api::PriorityClass* found = FindIn(related.priority_classes, name)) return found->value;
  return std::unexpected(
      Problem{reason::kPriorityClassNotFound,
              fmt::format("spec.placement.priorityClassName: there is no PriorityClass \"{}\"; create it, or name one "
                          "from `kubectl get priorityclasses`",
                          name)});
}

// An edit to the choice's resources or variables does not make it another choice: the checkpoint still fits.
std::optional<int> FindKeptChoice(const Blueprint& blueprint, std::string_view key) {
  if (const auto exact = FindChoice(blueprint, key)) return exact;
  const std::string_view shape = key.substr(0, key.rfind('/') + 1);
  const auto& choices = blueprint.workload.choices;
  const auto found = std::ranges::find_if(choices, [&](const auto& choice) { return choice.key.starts_with(shape); });
  return found == choices.end() ? std::nullopt : std::optional(static_cast<int>(found - choices.begin()));
}

// Under a choice whose limit is used up, the job can only be what passing it would make it. Under Auto, every choice is
// tried as Guaranteed before any is as Spot.
std::optional<Problem> ApplyTiersAndLimits(const api::InternalStatus& internal, const render::Workload& workload,
                                           const api::Team* team, Time now, placement::QueuedJob& queued) {
  const Duration used = TimeUsed(internal, now);
  std::vector<placement::Option> open;
  std::vector<placement::Option> borrowing;
  for (placement::Option& option : queued.demand.options) {
    const auto choice = static_cast<size_t>(option.choice);
    const auto limit = LimitOf(workload, choice, internal.clock, team);
    const bool used_up = limit && used >= limit->length;
    if (used_up && limit->fails) continue;
    if (limit && !used_up) queued.requester.time_left[option.choice] = limit->length - used;
    const api::RequestedTier tier =
        used_up ? api::RequestedTier::kSpot : RequestedTierOf(workload.choices[choice], team);
    option.tier = FirstTierOf(tier);
    open.push_back(option);
    if (tier != api::RequestedTier::kAuto) continue;
    option.tier = api::Tier::kSpot;
    option.borrows = true;
    borrowing.push_back(std::move(option));
  }
  std::ranges::move(borrowing, std::back_inserter(open));
  queued.demand.options = std::move(open);
  // It would tell apart jobs that are otherwise alike.
  if (std::ranges::count(queued.demand.options, api::Tier::kGuaranteed, &placement::Option::tier) == 0)
    queued.demand.evicted_by.clear();
  if (!queued.demand.options.empty()) return std::nullopt;
  return Problem{NameOf(api::Cause::kTimeLimitExceeded),
                 fmt::format("the job has run for {}, which is past its time limit; submit it again with a longer one",
                             FormatDuration(used))};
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

render::ClaimLookup RelatedObjects::ClaimsIn(const std::string& ns) const {
  return {[this, ns](const std::string& name) { return FindIn(claim_templates, api::KeyOf(ns, name)); },
          [this](const std::string& name) { return FindIn(device_classes, name); }};
}

std::optional<Time> RelatedObjects::OutOfStockUntil(const placement::Flavor& flavor, Time now) const {
  Time until = now;
  for (auto entry = stock_outs.lower_bound({flavor, ""}); entry != stock_outs.end() && entry->first.first == flavor;
       ++entry)
    until = std::max(until, entry->second);
  return until > now ? std::optional(until) : std::nullopt;
}

placement::Demand CurrentDemand(const api::TrainJob& job, const api::InternalStatus& internal,
                                const Blueprint& blueprint, const RelatedObjects& related, Time now) {
  placement::Demand demand = blueprint.demand;
  demand.cool_downs = internal.avoid.cool_downs;
  demand.evicted_by = internal.clock.evicted_by;
  // What ran a moment ago and does not start again may only have met an outage of its registry.
  const bool was_restart = internal.backoff.restarting_since && !internal.ran_on.empty();
  demand.failed_to_start = internal.backoff.start_timeouts > 0 && !was_restart;
  std::ranges::copy_if(internal.avoid.nodes, std::back_inserter(demand.avoided_nodes),
                       [&](const api::AvoidedNode& node) { return node.until > now; });
  for (const auto& [where, until] : related.stock_outs) {
    if (until <= now || (!where.second.empty() && where.second != job.meta.ns)) continue;
    demand.out_of_stock[where.first] = std::max(until, demand.out_of_stock[where.first]);
  }
  AddVolumes(job, blueprint, related, demand);
  const auto& history = job.status.history;
  if (WouldFailAgain(job, internal, blueprint) ||
      (internal.backoff.start_timeouts > 0 && was_restart && !history.empty())) {
    const Time again = history.back().end_time + std::chrono::hours(1);
    if (again > now) demand.evicts_from = again;
  }
  AddQuotas(job, internal.avoid.quota, blueprint, related, demand);
  return demand;
}

std::expected<placement::QueuedJob, Problem> QueuedJobFor(const api::TrainJob& job, const api::InternalStatus& internal,
                                                          const Blueprint& blueprint, const RelatedObjects& related,
                                                          const placement::Teams& teams, Time now) {
  const render::Workload& workload = blueprint.workload;
  const auto priority = PriorityOf(workload.priority_class, related);
  if (!priority) return std::unexpected(priority.error());
  const auto* waiting = std::get_if<api::Waiting>(&internal.state);
  placement::QueuedJob queued{.job = job.meta.Key(),
                              .created = internal.clock.renewed.value_or(job.meta.created.value_or(now)),
                              .waiting_since = waiting != nullptr ? waiting->since.value_or(now) : now,
                              .admissions = internal.admission.number,
                              .requester = RequesterOf(job, internal),
                              .demand = CurrentDemand(job, internal, blueprint, related, now)};
  // Its workers may take longer to go than its back-off, and it must not then be first again.
  if (queued.demand.failed_to_start) queued.created = queued.waiting_since;
  const api::Team* team = teams.Find(job.meta.ns);
  const bool ranks = teams.empty() || (team != nullptr && std::ranges::count(team->spec.priority_class_names,
                                                                             workload.priority_class) > 0);
  queued.requester.priority = ranks ? *priority : 0;
  queued.requester.team_priority = queued.requester.priority == *priority ? std::nullopt : std::optional(*priority);
  queued.requester.preempts = team != nullptr && team->spec.preempt_lower_priority;
  SetTeam(teams, queued.requester);
  queued.requester.grace = workload.Grace();
  // An elastic job queues for its least.
  std::erase_if(queued.demand.options, [&](const placement::Option& option) {
    return workload.choices[static_cast<size_t>(option.choice)].borrowed > 0;
  });
  if (workload.keep_choice && !internal.ran_on.empty()) {
    const auto kept = FindKeptChoice(blueprint, internal.ran_on);
    if (!kept) {
      return std::unexpected(
          Problem{reason::kInvalidSpec,
                  fmt::format("spec.placement.keepChoice: the job ran on {} (devices x workers), which is "
                              "no longer a choice; list it again, or set keepChoice to false",
                              internal.ran_on.substr(0, internal.ran_on.rfind('/')))});
    }
    std::erase_if(queued.demand.options,
                  [&](const placement::Option& option) { return option.choice != workload.SmallestOf(*kept); });
  }
  if (auto problem = CheckClaims(job, blueprint, related, queued.demand)) return std::unexpected(std::move(*problem));
  CloseLaterChoices(blueprint, internal.first_queued.value_or(now), now, queued.demand);
  if (auto problem = ApplyTiersAndLimits(internal, workload, team, now, queued))
    return std::unexpected(std::move(*problem));
  return queued;
}

api::RequestedTier RequestedTierOf(const render::Choice& choice, const api::Team* team) {
  return choice.tier.value_or(team != nullptr ? team->spec.default_tier : api::RequestedTier::kGuaranteed);
}

void SetTeam(const placement::Teams& teams, placement::Requester& requester) {
  if (!teams.empty()) requester.team = teams.KeyOf(requester.ns);
}

std::optional<Time> DeadlineOf(const api::TrainJob& job, const api::InternalStatus& internal) {
  constexpr int64_t kEndless = int64_t{1} << 40;
  const auto& seconds = job.spec.active_deadline_seconds;
  const auto start = internal.resumed ? internal.resumed : job.meta.created;
  return seconds && *seconds < kEndless && start ? std::optional(*start + Seconds(*seconds)) : std::nullopt;
}

placement::Requester RequesterOf(const api::TrainJob& job, const api::InternalStatus& internal) {
  placement::Requester requester{job.meta.ns, internal.admission.priority, DeadlineOf(job, internal)};
  requester.grace = internal.admission.grace;
  requester.team_priority = internal.admission.team_priority;
  if (const auto& concurrency = job.spec.concurrency) {
    requester.group = api::KeyOf(job.meta.ns, concurrency->group);
    requester.group_limit = concurrency->limit;
  }
  return requester;
}

std::optional<int> FindChoice(const Blueprint& blueprint, std::string_view key) {
  const auto& choices = blueprint.workload.choices;
  const auto found = std::ranges::find(choices, key, &render::Choice::key);
  return found == choices.end() ? std::nullopt : std::optional(static_cast<int>(found - choices.begin()));
}

bool HasUnboundClaim(const api::TrainJob& job, const Blueprint& blueprint, const RelatedObjects& related) {
  return std::ranges::any_of(blueprint.volume_claims, [&](const std::string& name) {
    const api::VolumeClaim* claim = related.FindClaim(job.meta.ns, name);
    return claim == nullptr || claim->volume.empty();
  });
}

}  // namespace shunter::lifecycle
