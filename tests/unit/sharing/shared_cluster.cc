#include "shared_cluster.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "../fixtures.h"
#include "api/codec/codec.h"
#include "api/codec/pool_codec.h"
#include "placement/cache/statuses.h"

namespace shunter::test {
namespace {

using lifecycle::WorkerPtr;

constexpr Seconds kGracePeriod{30};
constexpr Seconds kHoldAfter{600};
constexpr int kMaxRounds = 500;

// Writes the spec over the stored object's, or makes that.
template <typename Object>
const Object& ApplySpec(std::map<std::string, Object>& objects, const std::string& key, const api::ObjectMeta& meta,
                        Object edited) {
  Object& object = objects.try_emplace(key, Object{.meta = meta}).first->second;
  object.spec = std::move(edited.spec);
  object.meta.generation = object.meta.generation.value_or(0) + 1;
  return object;
}

}  // namespace

std::string Wanting(int workers, int count, const std::string& more) {
  return fmt::format("placement: {{accelerators: [{{type: h100, count: {}, numNodes: {}}}], {}}}", count, workers,
                     more);
}

SharedCluster::SharedCluster(placement::Scaling scaling) : scaling_(scaling), now_(*ParseTime("2030-01-01T00:00:00Z")) {
  RestartOperator();
}

api::ObjectMeta SharedCluster::NewMeta(const std::string& name) {
  return {.name = name, .uid = fmt::format("uid-{}", ++serial_), .created = WholeSeconds(now_)};
}

void SharedCluster::AddNode(const std::string& name, const std::string& labels, const std::string& devices) {
  api::Node node =
      FromYaml(api::DecodeNode,
               fmt::format("{{metadata: {{name: {}, labels: {{{}}}}}, status: {{capacity: {{pods: 110, {}}}}}}}", name,
                           labels, devices));
  node.labels.emplace("nvidia.com/gpu.product", "NVIDIA-H100-80GB-HBM3");
  SetNode(node);
}

void SharedCluster::SetNode(const api::Node& node) {
  state_->SetNode(std::make_shared<const api::Node>(store_.nodes[node.name] = node), now_);
}

void SharedCluster::RemoveNode(const std::string& name) {
  if (store_.nodes.erase(name) > 0) state_->RemoveNode(name);
}

void SharedCluster::SetPool(const std::string& name, const std::string& spec) {
  state_->SetPool(ApplySpec(store_.pools, name, NewMeta(name), FromYaml(api::DecodePool, "spec: {" + spec + "}")));
}

void SharedCluster::RemovePool(const std::string& name) {
  store_.pools.erase(name);
  state_->RemovePool(name);
}

void SharedCluster::SetReservation(const std::string& name, const std::string& spec) {
  auto edited = FromYaml(api::DecodeReservation, "spec: {" + spec + "}");
  if (edited.error) throw std::invalid_argument(edited.error->ToString());
  state_->SetReservation(ApplySpec(store_.reservations, name, NewMeta(name), std::move(edited)));
}

void SharedCluster::RemoveReservation(const std::string& name) {
  store_.reservations.erase(name);
  state_->RemoveReservation(name);
}

void SharedCluster::SetPriorityClass(const std::string& name, int value) {
  state_->surroundings.priority_classes[name] = store_.surroundings.priority_classes[name] = {name, value};
}

void SharedCluster::SetClaim(const std::string& key, const std::string& volume) {
  state_->surroundings.claims[key] = store_.surroundings.claims[key] = {key, volume};
}

void SharedCluster::Bind(const WorkerPtr& pod, const std::string& node) {
  api::Worker bound = *pod;
  bound.node = node;
  bound.started = bound.ready = true;
  bound.unschedulable.reset();
  SetPod(pod, std::move(bound));
}

void SharedCluster::Autoscale(const std::string& job, api::ScaleSignal signal) {
  for (const WorkerPtr& pod : PodsOf(job)) {
    if (pod->node.empty()) state_->SetScaleEvent({pod->uid, pod->ns + "/" + pod->name, signal, now_, "its own words"});
  }
}

void SharedCluster::Apply(const std::string& job, const std::string& spec) {
  api::TrainJob edited = FromYaml(api::DecodeTrainJob, "spec: {" + spec + "}");
  if (!edited.errors.empty()) throw std::invalid_argument(edited.errors.front().ToString());
  api::ObjectMeta meta = NewMeta(job.substr(job.find('/') + 1));
  meta.ns = job.substr(0, job.find('/'));
  ApplySpec(store_.jobs, job, meta, std::move(edited));
  Publish(store_.jobs.at(job));
  // A write that was under way now has a stale version.
  state_->slots.at(job).state->pending.reset();
}

void SharedCluster::Publish(api::TrainJob& job) {
  job.meta.resource_version = std::to_string(++serial_);
  state_->SetJob(std::make_shared<const api::TrainJob>(job));
}

void SharedCluster::Delete(const std::string& job) {
  if (const auto stored = store_.jobs.extract(job)) state_->RemoveJob(stored.mapped());
}

void SharedCluster::Exit(const std::string& job, int code, std::optional<int> only_rank) {
  for (const WorkerPtr& pod : PodsOf(job)) {
    if (!pod->started || pod->terminal || pod->rank != only_rank.value_or(pod->rank)) continue;
    api::Worker ended = *pod;
    ended.terminal = true;
    ended.exit = {.code = code, .time = WholeSeconds(now_), .unprompted = !pod->deletion_deadline};
    SetPod(pod, ended);
    if (code != 0) return;
  }
}

std::vector<WorkerPtr> SharedCluster::PodsOf(const std::string& job) const {
  std::vector<WorkerPtr> pods;
  for (const auto& [uid, pod] : store_.pods) {
    if (pod->JobKey() == job) pods.push_back(pod);
  }
  std::ranges::stable_sort(pods, {}, &api::Worker::rank);
  return pods;
}

std::string SharedCluster::StateOf(const std::string& job) const {
  const api::TrainJobStatus& status = Status(job);
  if (status.phase == api::Phase::kRunning) return "Running";
  return fmt::format("{}/{}", status.phase ? NameOf(*status.phase) : "", status.reason);
}

void SharedCluster::SetPod(const WorkerPtr& before, std::optional<api::Worker> after) {
  const api::ObservedPod was{.worker = before};
  const api::ObservedPod is{.worker = after ? std::make_shared<const api::Worker>(std::move(*after)) : nullptr};
  if (is.worker) {
    store_.pods[is.worker->uid] = is.worker;
  } else {
    store_.pods.erase(was.worker->uid);
  }
  state_->ChangePod(was.worker ? &was : nullptr, is.worker ? &is : nullptr, nullptr);
}

std::unique_ptr<manager::ClusterState> SharedCluster::Rebuild(manager::ClusterState::Wake wake) const {
  auto state = std::make_unique<manager::ClusterState>(TheCatalogue(), std::move(wake), scaling_);
  state->SetRuntime("/torch-distributed", TheRuntime());
  state->surroundings = store_.surroundings;
  for (const auto& [name, reservation] : store_.reservations) state->SetReservation(reservation);
  for (const auto& [name, pool] : store_.pools) state->SetPool(pool);
  for (const auto& [name, node] : store_.nodes) state->SetNode(std::make_shared<const api::Node>(node), now_);
  for (const auto& [key, job] : store_.jobs) state->SetJob(std::make_shared<const api::TrainJob>(job));
  for (const auto& [uid, pod] : store_.pods) {
    const api::ObservedPod observed{.worker = pod};
    state->ChangePod(nullptr, &observed, nullptr);
  }
  for (auto& [key, slot] : state->slots) {
    if (slot.state) state->Resolve(*slot.state);
    state->UpdateHolding(key, slot, state->ChildrenOf(slot));
  }
  state->books.Settle(now_);
  return state;
}

void SharedCluster::RestartOperator() {
  queue_.reset();
  wake_at_.clear();
  state_ = Rebuild([this](const std::string& key) { woken_.insert(key); });
  queue_.emplace(state_->books, kHoldAfter);
}

void SharedCluster::UpdateHolding(const std::string& key) {
  const manager::JobSlot& slot = state_->slots.at(key);
  state_->UpdateHolding(key, slot, state_->ChildrenOf(slot));
}

lifecycle::Decision SharedCluster::Step(const std::string& key, const placement::Verdict* verdict) {
  const manager::JobSlot& slot = state_->slots.at(key);
  const lifecycle::World world{state_->books, queue_->holds(), state_->surroundings, *state_, {}, now_};
  lifecycle::Children children = state_->ChildrenOf(slot);
  children.service = lifecycle::ServiceState::kPresent;
  children.runtime_stored = true;
  // The garbage collector would have the pods of a deleted job that a new operator never saw.
  if (!slot.state)
    return lifecycle::StepOrphans(children, children.workers.empty() ? "" : children.workers[0]->job_uid, world);
  return lifecycle::Step(*slot.state->job, slot.state->resolution, children, world, verdict);
}

void SharedCluster::Reconcile(const std::string& key) {
  const auto slot = state_->slots.find(key);
  if (slot == state_->slots.end()) return;
  manager::JobState* job = slot->second.state.get();
  if (job != nullptr) state_->Resolve(*job);
  UpdateHolding(key);
  if (job != nullptr && job->pending) return;
  if (const auto grant = job != nullptr ? std::exchange(job->grant, std::nullopt) : std::nullopt) {
    const auto applicant = Step(key, nullptr).applicant;
    if (applicant && grant->Answers(*applicant)) return CarryOut(key, Step(key, &grant->verdict));
    UpdateHolding(key);
  }
  const auto verdict = queue_->VerdictOf(key);
  lifecycle::Decision decision = Step(key, verdict ? &*verdict : nullptr);
  if (!decision.applicant || !queue_->Set(*decision.applicant)) CarryOut(key, std::move(decision));
}

void SharedCluster::CarryOut(const std::string& key, lifecycle::Decision decision) {
  manager::JobSlot& slot = state_->slots.at(key);
  if (!decision.applicant) queue_->Remove(key);
  if (slot.state && on_decision) on_decision(*slot.state->job, decision);
  if (std::exchange(slot.stuck_workers, decision.stuck_workers) != decision.stuck_workers) woken_.insert(key);
  wake_at_.erase(key);
  if (decision.wake_at) wake_at_[key] = *decision.wake_at;
  const lifecycle::Actions& actions = decision.actions;
  for (const auto& [pod, force, only_as_seen, grace_period] : actions.remove) {
    api::Worker going = *pod;
    going.deletion_deadline = WholeSeconds(now_) + kGracePeriod;
    SetPod(pod, force || pod->terminal || pod->node.empty() ? std::nullopt : std::optional(going));
  }
  for (const render::Seat& seat : actions.create) Create(*slot.state->job, decision.status.placement->count, seat);
  for (const int rank : actions.read) {
    slot.state->absent.insert(rank);
    woken_.insert(key);
  }
  if (actions.delete_job) return Delete(key);
  if (decision.change == lifecycle::StatusChange::kNone) return;
  slot.state->pending = {.status = std::move(decision.status)};
  UpdateHolding(key);
}

void SharedCluster::Create(const api::TrainJob& job, int count, const render::Seat& seat) {
  if (refused_jobs.contains(job.meta.Key())) {
    state_->slots.at(job.meta.Key()).state->refusal = {"a webhook says no"};
    return state_->WakeJob(job.meta.Key());
  }
  api::Worker pod{.ns = job.meta.ns,
                  .name = fmt::format("{}-{}-{}", job.meta.name, seat.rank, seat.generation),
                  .uid = fmt::format("{:06}", ++serial_),
                  .job_name = job.meta.name,
                  .job_uid = job.meta.uid,
                  .rank = seat.rank,
                  .generation = seat.generation,
                  .created = WholeSeconds(now_),
                  .bound = WholeSeconds(now_)};
  pod.spot = seat.tier == api::Tier::kSpot;
  pod.requests.Add(api::kPods, 1);
  pod.requests.Add(seat.access->resource, count);
  seats_[pod.uid] = seat;
  SetPod(nullptr, std::move(pod));
}

bool SharedCluster::RunOperator() {
  for (auto timer = wake_at_.begin(); timer != wake_at_.end();) {
    if (timer->second <= now_) woken_.insert(timer->first);
    timer = timer->second <= now_ ? wake_at_.erase(timer) : std::next(timer);
  }
  state_->SettleBooks(now_);
  const bool busy = !woken_.empty();
  while (!woken_.empty()) Reconcile(woken_.extract(woken_.begin()).value());
  placement::Round round = queue_->Serve(now_);
  decisions += round.decisions;
  for (placement::Grant& grant : round.grants) {
    const std::string key = grant.applicant.job;
    if (on_grant) on_grant(grant);
    manager::JobState& job = *state_->slots.at(key).state;
    if (job.pending) {
      job.grant = std::move(grant);
    } else {
      CarryOut(key, Step(key, &grant.verdict));
    }
  }
  for (const std::string& key : round.answered) {
    const placement::Verdict verdict = queue_->VerdictOf(key).value();
    if (!state_->slots.at(key).state->pending) CarryOut(key, Step(key, &verdict));
  }
  state_->books.Settle(now_);
  return busy || !round.grants.empty();
}

bool SharedCluster::StoreStatuses() {
  bool stored = false;
  for (auto& [key, job] : store_.jobs) {
    auto pending = std::exchange(state_->slots.at(key).state->pending, std::nullopt);
    if (!pending) continue;
    job.status = std::move(pending->status);
    Publish(job);
    stored = true;
  }
  state_->books.Settle(now_);
  for (auto& [name, reservation] : store_.reservations) {
    const auto status = placement::StatusOf(state_->books.forward().promises().at(name), state_->books, now_);
    if (std::exchange(reservation.status, status) != status) state_->SetReservation(reservation);
  }
  return stored;
}

std::string SharedCluster::FindNodeFor(const api::Worker& pod) const {
  for (const auto& [key, claim] : store_.surroundings.claims) {
    if (claim.volume.empty()) return "";
  }
  const render::Seat& seat = seats_.at(pod.uid);
  const std::string& resource = seat.access->resource;
  for (const auto& [name, node] : store_.nodes) {
    int64_t free = node.allocatable.Get(resource) - pod.requests.Get(resource);
    for (const auto& [uid, other] : store_.pods) {
      if (other->node == name && !other->terminal) free -= other->requests.Get(resource);
    }
    const auto& required = seat.access->requirements;
    const bool selected = api::HasLabels(node.labels, seat.access->selector) &&
                          (required.empty() || api::Selects({{{required}}}, name, node.labels));
    if (free >= 0 && selected && !node.cordoned && (seat.pinned_node.empty() || seat.pinned_node == name)) return name;
  }
  return "";
}

bool SharedCluster::RunNodes() {
  bool changed = false;
  for (const auto& [uid, pod] : std::map(store_.pods)) {
    const bool node_gone = !pod->node.empty() && !store_.nodes.contains(pod->node);
    if (node_gone || (pod->deletion_deadline && !slow_nodes.contains(pod->node))) {
      SetPod(pod, std::nullopt);
    } else if (!pod->node.empty()) {
      continue;
    } else if (const std::string node = FindNodeFor(*pod); !node.empty()) {
      Bind(pod, node);
    } else {
      if (pod->unschedulable) continue;
      api::Worker refused = *pod;
      refused.unschedulable = {"Unschedulable", "no node fits"};
      SetPod(pod, std::move(refused));
    }
    changed = true;
  }
  return changed;
}

void SharedCluster::Run() {
  for (int round = 0; round < kMaxRounds; ++round) {
    const bool decided = RunOperator();
    const bool stored = StoreStatuses();
    if (!RunNodes() && !decided && !stored && woken_.empty()) return;
  }
  throw std::runtime_error("the cluster does not come to rest");
}

std::optional<Time> SharedCluster::NextWake() const {
  std::optional<Time> next = queue_->next_round();
  for (const auto& [key, time] : wake_at_) KeepEarliest(next, time);
  return next;
}

void SharedCluster::Advance(Duration duration) {
  const Time end = now_ + duration;
  Run();
  for (auto next = NextWake(); next && *next <= end; next = NextWake()) {
    if (*next <= now_) throw std::runtime_error("the operator would wake for ever");
    now_ = *next;
    Run();
  }
  now_ = end;
}

}  // namespace shunter::test
