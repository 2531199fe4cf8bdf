#include "engine/engine.h"
#include "placement/fit/node_groups.h"

#include <algorithm>
#include <utility>

namespace shunter::engine {
namespace {

constexpr Seconds kMaxRetryDelay{5};
constexpr Seconds kOfferInterval{1};
// Jobs that follow one another share a stored runtime, so it is not deleted between them.
constexpr Seconds kSweepDelay{30};
// Keeps far deadlines within the range of the monotonic clock, and bounds the harm of a step in the wall clock.
constexpr Duration kLongestSleep = std::chrono::hours(1);

// For the kinds that are only looked up.
template <typename T>
void Mirror(const Update<T>& update, std::string T::* key, lifecycle::RelatedObjects::ByKey<T>& objects,
            ClusterState& state) {
  if (update.before && update.after && *update.before == *update.after) return;
  const std::string& name = update.either().*key;
  if (update.after) {
    objects[name] = *update.after;
  } else {
    objects.erase(name);
  }
  state.WakeWaiting(name.contains('/') ? api::NamespaceOf(name) : "");
}

}  // namespace

Engine::Engine(const Settings& settings, Observer& observer)
    : settings_(settings),
      observer_(observer),
      queue_(kMaxRetryDelay),
      state_(
          settings.catalogue,
          [this](const std::string& key) { queue_.Add(std::string(placement::OwnerOf(key)), now_.steady); },
          settings.scaling) {
  state_.agent_image = settings.agent_image;
  state_.cache.usage().set_half_life(settings.usage_half_life);
}

void Engine::SetTime(Now now) {
  now_ = now;
  state_.cache.usage().SetTime(now.wall);
}

void Engine::Apply(const Change& change) {
  lifecycle::RelatedObjects& related = state_.related;
  const Overloaded apply{
      [&](const Update<api::TrainJob>& job) {
        job.after ? ownership_.SetJob(job.after) : ownership_.RemoveJob(*job.before);
      },
      [&](const Update<api::Runtime>& runtime) { state_.SetRuntime(runtime.either().meta.Key(), runtime.after); },
      [&](const Update<api::ObservedPod>& pod) {
        ownership_.ChangePod(pod.before.get(), pod.after.get(), pod.last.get());
      },
      [&](const Update<api::Node>& node) {
        node.after ? state_.SetNode(node.after, now_.wall) : state_.RemoveNode(node.before->name);
        fault_memory_.SeeNode(node.either().name);
      },
      [&](const Update<api::PriorityClass>& one) {
        Mirror(one, &api::PriorityClass::name, related.priority_classes, state_);
      },
      [&](const Update<api::VolumeClaim>& one) { Mirror(one, &api::VolumeClaim::key, related.claims, state_); },
      [&](const Update<api::PersistentVolume>& one) {
        Mirror(one, &api::PersistentVolume::name, related.volumes, state_);
      },
      [&](const Update<api::ResourceQuota>& one) { Mirror(one, &api::ResourceQuota::key, related.quotas, state_); },
      [&](const Update<api::ClaimTemplate>& one) {
        Mirror(one, &api::ClaimTemplate::key, related.claim_templates, state_);
        state_.ResolveClaimsAgain(api::NamespaceOf(one.either().key));
      },
      [&](const Update<api::DeviceClass>& one) {
        Mirror(one, &api::DeviceClass::name, related.device_classes, state_);
        state_.ResolveClaimsAgain("");
      },
      [&](const Update<api::Team>& team) {
        state_.Apply(team);
        pool_statuses_.Refresh();
      },
      [&](const Update<api::DeviceUsage>& usage) { stored_usage_.Apply(usage); },
      [&](const Update<api::NodeFault>& fault) { fault_memory_.Apply(fault); },
      [&](const Update<TrainerWebhook>& webhook) { state_.SetTrainerRunning(webhook.after != nullptr); },
      [&](const auto& update) { state_.Apply(update); }};
  std::visit(apply, change);
}

bool Engine::Refresh(const JobPtr& job) {
  // Only the watch may add a job: this one may have been deleted since it was listed.
  if (!state_.Knows(*job)) return !job->status.internal.IsPlaced() || ownership_.WhyLeftAlone(*job);
  state_.SetJob(job);
  return true;
}

void Engine::BeginLeading() {
  dry_runs_.BeginLeading();
  // A restart plans within its own step, so every job must be in the cache before the first one.
  for (auto& [key, slot] : state_.slots) {
    if (slot.info) {
      state_.Resolve(*slot.info);
      // Held for a read, it would lose its turn to any job that needs none.
      slot.info->runtime_check = JobInfo::RuntimeCheck::kDone;
    }
    UpdateAllocation(key, slot, state_.ChildrenOf(slot));
    state_.WakeJob(key);
  }
  stored_usage_.BeginLeading(now_);
  state_.cache.Settle(now_.wall);
}

Commands Engine::Tick(Now now) {
  SetTime(now);
  woken_ = queue_.depth();
  const uint64_t changes = state_.cache.changes();
  state_.SettleCache(now.wall);
  bool reservations_moved = state_.cache.changes() != changes;
  // The queue is served only after the woken jobs have brought their allocations up to date.
  while (const auto item = queue_.Pop(now.steady)) {
    Reconcile(item->key);
    observer_.OnPass(item->waited);
  }
  runtime_checks_.Send();
  faults_at_.reset();
  if (const auto due = fault_memory_.WriteDue(now.wall)) faults_at_ = InstantOf(*due);
  reservations_moved = state_.cache.Settle(now.wall) || reservations_moved;
  ServeQueue();
  OfferIdleDevices();
  round_at_.reset();
  if (const auto round = waiting_.next_round()) round_at_ = InstantOf(*round);
  statuses_at_ = pool_statuses_.Update(now, /*urgent=*/reservations_moved || !settings_.paced);
  usage_at_ = stored_usage_.WriteIfDue(now, settings_.paced);
  SweepStoredRuntimes();
  return std::exchange(commands_, {});
}

std::optional<Instant> Engine::next_tick() const {
  std::optional<Instant> next = queue_.NextDue();
  for (const auto& other : {round_at_, statuses_at_, usage_at_, faults_at_, offer_at_, sweep_at_})
    KeepEarliest(next, other);
  return next;
}

Instant Engine::InstantOf(Time time) const {
  return now_.steady + std::clamp(time - now_.wall, Duration(1), kLongestSleep);
}

lifecycle::World Engine::World() const {
  return {state_.cache,
          waiting_.holds(),
          state_.related,
          state_,
          settings_.timings,
          now_.wall,
          [this](const placement::Flavor& flavor) { return waiting_.IsWanted(flavor); }};
}

// What the queue has left goes to the running jobs that would grow or move up, the least served team's first.
void Engine::OfferIdleDevices() {
  const placement::ClusterCache& cache = state_.cache;
  const std::pair changes(cache.changes(), waiting_.changes());
  offer_at_.reset();
  if (upgrades_.empty() || offered_after_ == changes) return;
  if (now_.steady < next_offer_) {
    offer_at_ = next_offer_;
    return;
  }
  offered_after_ = changes;
  if (settings_.paced) next_offer_ = now_.steady + kOfferInterval;

  const auto may_fit = [&](const placement::Option& option) {
    return std::ranges::any_of(placement::NodeGroupsFor(cache, option), [&](const placement::NodeGroup& group) {
      const bool has_room = !option.devices || (group.flavor_info != nullptr &&
                                                group.flavor_info->MostWorkers(option.devices->count,
                                                                               /*evicting=*/false) >= option.workers);
      return has_room && !waiting_.IsWanted(group.flavor);
    });
  };
  std::set<std::pair<double, std::string>> turns;
  for (const auto& [key, options] : upgrades_) {
    if (std::ranges::any_of(options, may_fit))
      turns.emplace(cache.teams().StandingOf(std::string(api::NamespaceOf(key))).Standing(), key);
  }
  lifecycle::World world = World();
  world.queue_served = true;
  for (const auto& [standing, key] : turns) {
    JobSlot& slot = state_.slots.at(key);
    // It awaits its next pass, which asks again.
    if (!slot.info || slot.info->pending || now_.steady < slot.retry_at) continue;
    const JobInfo& job = *slot.info;
    state_.cache.Settle(now_.wall);
    lifecycle::Decision decision = lifecycle::Step(*job.job, job.resolution, state_.ChildrenOf(slot), world, nullptr);
    if (decision.status.internal.Is<api::Stopping>()) CarryOut(key, slot, std::move(decision));
  }
}

void Engine::ServeQueue() {
  placement::Round round = waiting_.Serve(now_.wall);
  const auto is_busy = [&](const JobSlot& slot) { return slot.info->pending || now_.steady < slot.retry_at; };
  for (auto& [key, admission] : round.promotions) {
    state_.slots.at(key).info->promotion = std::move(admission);
    state_.WakeJob(key);
  }
  for (placement::Grant& grant : round.grants) {
    observer_.OnGrant(grant);
    const std::string key = grant.queued.job;
    JobSlot& slot = state_.slots.at(key);
    const bool busy = is_busy(slot);
    if (busy) state_.WakeJob(key);
    if (busy || !Answer(key, grant.verdict)) slot.info->grant = std::move(grant);
  }
  for (const std::string& key : round.answered) {
    // One that cannot write now reads its verdict in its next pass.
    if (!is_busy(state_.slots.at(key))) Answer(key, *waiting_.VerdictOf(key));
  }
  if (round.replanned) state_.WakeSpotJobsUnder(waiting_.holds());
}

Turns Engine::Preview(const JobFilter& needs_estimate) {
  BeginLeading();
  for (const auto& [key, slot] : state_.slots) {
    if (!slot.info || slot.info->job->unreadable_status) continue;
    auto decision = lifecycle::Step(*slot.info->job, slot.info->resolution, state_.ChildrenOf(slot), World(), nullptr);
    if (decision.queued) waiting_.Set(std::move(*decision.queued));
  }
  Turns turns;
  for (int position = 0; const placement::QueuedJob& queued : waiting_.InOrder())
    turns[queued.job] = {
        queued,
        {},
        ++position,
        placement::DescribeScore({queued.requester, queued.demand, queued.created, queued.holds_nodes}, state_.cache)};
  placement::Round round = waiting_.Serve(now_.wall);
  for (const std::string& key : round.answered) turns[key].verdict = *waiting_.VerdictOf(key);
  // The first jobs keep the estimates that the operator gives them.
  std::set<std::string_view> unknown;
  for (const std::string& key : round.answered) {
    if (!turns[key].verdict.estimated_start && needs_estimate(key)) unknown.insert(key);
  }
  for (const auto& [key, start] : waiting_.ForecastOf(std::move(unknown), now_.wall))
    turns[key].verdict.estimated_start = start;
  for (auto& [queued, verdict] : round.grants) {
    turns[queued.job].verdict = std::move(verdict);
    JobSlot& slot = state_.slots.at(queued.job);
    UpdateAllocation(queued.job, slot, state_.ChildrenOf(slot));
  }
  return turns;
}

void Engine::StandBy() {
  while (const auto item = queue_.Pop(now_.steady)) {
    const auto slot = state_.slots.find(item->key);
    if (slot != state_.slots.end() && slot->second.IsUnused()) state_.slots.erase(slot);
  }
}

void Engine::UsageWritten(std::optional<api::ObjectMeta> stored) {
  // The Teams' hours have grown, although nothing in the cache has changed.
  if (stored) pool_statuses_.Refresh();
  stored_usage_.Written(std::move(stored), now_);
}

bool Engine::CallFailed(const std::string& key) {
  const auto slot = state_.slots.find(key);
  if (slot == state_.slots.end() || now_.steady < slot->second.retry_at) return false;
  slot->second.retry_at = queue_.AddAfterFailure(key, now_.steady);
  return true;
}

void Engine::CallEnded(const std::string& key, bool ok) {
  // A read may succeed and still show a failure, which has then been told.
  const auto slot = state_.slots.find(key);
  if (ok && (slot == state_.slots.end() || now_.steady >= slot->second.retry_at)) queue_.Forget(key);
  state_.WakeJob(key);
}

void Engine::SweepSoon() { KeepEarliest(sweep_at_, now_.steady + kSweepDelay); }

// Deletes those that no job needs. A job that needs one a moment later stores it again.
void Engine::SweepStoredRuntimes() {
  if (std::exchange(state_.stored_runtime_arrived, false)) SweepSoon();
  if (!sweep_at_ || *sweep_at_ > now_.steady) return;
  sweep_at_.reset();
  std::set<std::string> needed;
  state_.ForEachJob(
      "", [&](const std::string& /*key*/, JobInfo& job) { needed.insert(ClusterState::StoredRuntimeKeyOf(job)); });
  for (const auto& [key, stored] : state_.stored_runtimes) {
    if (needed.contains(key)) continue;
    commands_.emplace_back(DeleteStoredRuntime{stored->meta});
    SweepSoon();  // In case it fails to go.
  }
}

}  // namespace shunter::engine
