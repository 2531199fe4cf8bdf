// The API server, and the operator's loop.
#include "simulator/simulator.h"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <utility>

#include "render/layout.h"
#include "render/snapshot.h"

namespace shunter::simulator {
namespace {

constexpr int kMaxRounds = 500;

template <typename T>
void ApplyAll(const Simulator::Objects<T>& objects, engine::Engine& engine) {
  for (const auto& [key, object] : objects) engine.Apply(engine::Update<T>{.after = std::make_shared<const T>(object)});
}

}  // namespace

Simulator::Simulator(const engine::Settings& settings, engine::Observer& observer, Time start)
    : settings_(settings), observer_(observer), now_(start), engine_(NewEngine(observer)) {}

// Of one length, so that they sort by age.
std::string Simulator::NextSerial() { return std::to_string(int64_t{1'000'000'000'000} + ++serial_); }

std::unique_ptr<engine::Engine> Simulator::NewEngine(engine::Observer& observer) const {
  auto engine = std::make_unique<engine::Engine>(settings_, observer);
  engine->SetTime(Clocks());
  const auto& [runtimes, stored_runtimes, classes, claims, reservations, pools, teams, usage, nodes, node_faults,
               slices, resource_claims, claim_templates, device_classes, jobs, services, pods, foreign_pods] = store_;
  const auto replay = [&](const auto&... kinds) { (ApplyAll(kinds, *engine), ...); };
  replay(runtimes, stored_runtimes, classes, claims, reservations, pools, teams, usage, nodes, node_faults, slices,
         resource_claims, claim_templates, device_classes, jobs, services, pods, foreign_pods);
  engine->BeginLeading();
  return engine;
}

void Simulator::RestartOperator() {
  unsent_.clear();
  engine_ = NewEngine(observer_);
}

void Simulator::DeleteJob(const std::string& key) {
  Erase(store_.jobs, key);
  Erase(store_.services, key);
  for (const lifecycle::WorkerPtr& pod : PodsOf(key)) unsettled_.insert(KeyOf(*pod));
}

void Simulator::CarryOut(const engine::Act& act) {
  const lifecycle::Actions& actions = act.actions;
  // A pod may have gone since the step.
  const auto edit = [&](const lifecycle::WorkerPtr& seen, const auto& change) {
    if (const auto pod = store_.pods.find(KeyOf(*seen)); pod != store_.pods.end()) change(*pod->second.worker);
  };
  for (const auto& deletion : actions.remove) {
    edit(deletion.worker, [&](api::Worker pod) {
      // A shorter grace period counts from the first deletion.
      if (deletion.grace_period) {
        if (pod.deletion_deadline) *pod.deletion_deadline -= pod.grace_period - *deletion.grace_period;
        pod.grace_period = *deletion.grace_period;
        SetPod(pod);
      }
      DeletePod(std::move(pod), deletion.force);
    });
  }
  for (const lifecycle::WorkerPtr& seen : actions.stop_sidecars) {
    edit(seen, [&](api::Worker pod) {
      pod.deadline_expedited = true;
      SetPod(std::move(pod));
    });
  }
  const auto slot = engine_->cluster().slots.find(act.key);
  if (slot == engine_->cluster().slots.end() || !slot->second.info) return;
  engine::JobInfo& job = *slot->second.info;
  const api::ObjectMeta meta = job.job->meta;
  if (actions.create_service) Put(store_.services, act.key, {act.key, meta.uid, meta.name});
  if (actions.store_runtime) {
    const engine::StoredRuntime stored{*render::ReadSnapshot(render::RenderSnapshot(*job.resolution.runtime, meta.ns))};
    Put(store_.stored_runtimes, stored.meta.Key(), stored);
  }
  job.mounted_ready.insert(actions.create_mounted.begin(), actions.create_mounted.end());
  job.absent.insert(actions.read.begin(), actions.read.end());
  for (const lifecycle::WorkerPtr& pod : actions.read_logs) job.script_outputs.emplace(pod->uid, "");
  if (!actions.create_mounted.empty() || !actions.read.empty() || !actions.read_logs.empty())
    engine_->CallEnded(act.key, /*ok=*/true);
  if (actions.delete_job) DeleteJob(act.key);
}

void Simulator::CarryOut(const engine::CreatePod& create) {
  const auto& [job, blueprint, choice, seat, name] = create;
  const api::ObjectMeta& meta = job->job->meta;
  if (faults.refused_jobs.contains(meta.Key())) job->Refuse({"a webhook says no"});
  if (!job->StillWants(seat)) {
    job->creating.erase(seat.pod);
    return engine_->CallEnded(meta.Key(), /*ok=*/false);
  }
  const placement::Option& option = blueprint->demand.options[choice];
  const render::Role& role = render::Layout(blueprint->workload, option.workers).At(seat.pod).role;
  api::Worker pod{.ns = meta.ns,
                  .name = name,
                  .uid = NextSerial(),
                  .job_name = meta.name,
                  .job_uid = meta.uid,
                  .role = blueprint->workload.roles.size() > 1 ? role.name : "",
                  .rank = seat.pod.rank,
                  .step = seat.pod.step,
                  .generation = seat.generation,
                  .created = WholeSeconds(now_),
                  .requests = seat.access ? option.requests : api::RequestsOf(role.pod.spec),
                  .spot = seat.tier == api::Tier::kSpot,
                  .avoids_nodes = seat.avoidance != api::NodeSelectorTerm()};
  pod.grace_period = Seconds(role.pod.spec.grace_period_seconds.value_or(api::kDefaultGrace.count()));
  if (seat.access && option.devices) pod.requests.Add(seat.access->resource, option.devices->count);
  if (seat.imex) pod.requests.Add(devices::kImexChannel, 1);
  pod.has_claims = seat.access && (seat.access->claim || seat.imex);
  seats_[pod.uid] = seat;
  SetPod(std::move(pod));
}

void Simulator::CarryOut(const engine::Command& command) {
  const engine::Overloaded carry_out{
      [&](const engine::Act& act) { CarryOut(act); }, [&](const engine::CreatePod& create) { CarryOut(create); },
      [&](const engine::WriteStatus& /*write*/) { unsent_.push_back(command); },
      [&](const engine::WritePoolStatus& /*write*/) { unsent_.push_back(command); },
      [&](const engine::WriteUsage& /*write*/) { unsent_.push_back(command); },
      [&](const engine::WriteNodeFault& /*write*/) { unsent_.push_back(command); },
      [&](const engine::ReadRuntime& read) { engine_->RuntimeRead(read.key, nullptr); },
      [&](const engine::DeleteStoredRuntime& stored) { Erase(store_.stored_runtimes, stored.meta.Key()); },
      [&](const engine::CheckPod& check) {
        if (check.entry.rule) return engine_->PodChecked(check, std::vector<lifecycle::Neighbour>());
        engine_->PodChecked(check, lifecycle::RenderDryRun(check.blueprint->workload, check.entry.pod).spec);
      },
      // No create is in doubt here, no agent answers, and nobody reads events.
      [](const engine::ConfirmPod& /*confirm*/) {}, [](const engine::LinkAgents& /*link*/) {},
      [](const engine::Publish& /*publish*/) {}};
  std::visit(carry_out, command);
}

bool Simulator::RunOperator() {
  for (int round = 0; round < kMaxRounds; ++round) {
    const engine::Commands commands = engine_->Tick(Clocks());
    for (const engine::Command& command : commands) CarryOut(command);
    if (commands.empty() && engine_->next_tick().value_or(Instant::max()) > Clocks().steady) return round > 0;
  }
  throw std::runtime_error("the operator does not come to rest");
}

bool Simulator::StoreStatuses() {
  // False if the object has changed or gone since the status was decided.
  const auto write = [&](auto& objects, const std::string& key, const std::string& version, const auto& status) {
    const auto known = objects.find(key);
    if (known == objects.end() || known->second.meta.resource_version != version) return false;
    auto object = known->second;
    object.status = status;
    Put(objects, key, std::move(object));
    return true;
  };
  const std::vector<engine::Command> unsent = std::exchange(unsent_, {});
  for (const engine::Command& command : unsent) {
    if (const auto* record = std::get_if<engine::WriteUsage>(&command)) {
      Put(store_.usage, record->usage.meta.name, record->usage);
      engine_->UsageWritten(store_.usage.at(record->usage.meta.name).meta);
      continue;
    }
    if (const auto* write_fault = std::get_if<engine::WriteNodeFault>(&command)) {
      const std::string& node = write_fault->fault.meta.name;
      write_fault->fault.status.faults.empty() ? Forgive(node) : Put(store_.node_faults, node, write_fault->fault);
      engine_->NodeFaultWritten(node, placement::ValueIn(store_.node_faults, node));
      continue;
    }
    if (const auto* pool = std::get_if<engine::WritePoolStatus>(&command)) {
      const api::ObjectMeta& meta = pool->meta;
      const auto into = [&](auto& objects, const auto& status) {
        write(objects, meta.name, meta.resource_version, status);
      };
      std::visit(engine::Overloaded{[&](const api::PoolStatus& status) { into(store_.pools, status); },
                                    [&](const api::ReservationStatus& status) { into(store_.reservations, status); },
                                    [&](const api::TeamStatus& status) { into(store_.teams, status); }},
                 pool->status);
      continue;
    }
    engine::JobInfo& job = *std::get<engine::WriteStatus>(command).job;
    const std::string key = job.job->meta.Key();
    const bool stored = write(store_.jobs, key, job.pending->base_version, job.pending->status);
    engine::Engine::StatusWritten(job, stored ? engine::Engine::Written::kStored : engine::Engine::Written::kUnknown);
    engine_->CallEnded(key, stored);
  }
  return !unsent.empty();
}

void Simulator::Run() {
  for (int round = 0; round < kMaxRounds; ++round) {
    const std::array changed = {RunOperator(), StoreStatuses(), RunScheduler(), RunKubelets()};
    if (std::ranges::count(changed, true) == 0) return;
  }
  throw std::runtime_error("the cluster does not come to rest");
}

void Simulator::Skip(Duration duration) {
  now_ += duration;
  engine_->SetTime(Clocks());
}

std::optional<Time> Simulator::NextWakeUp() const {
  std::optional<Time> next;
  if (const auto tick = engine_->next_tick()) next = Time(std::chrono::ceil<Duration>(tick->time_since_epoch()));
  for (const std::string& key : unsettled_) {
    const std::optional<Time>& deadline = store_.pods.at(key).worker->deletion_deadline;
    if (faults.use_grace && deadline > now_) KeepEarliest(next, deadline);
  }
  return next;
}

void Simulator::Advance(Duration duration) {
  const Time end = now_ + duration;
  Run();
  for (auto next = NextWakeUp(); next && *next <= end; next = NextWakeUp()) {
    Skip(*next - now_);
    Run();
  }
  Skip(end - now_);
}

}  // namespace shunter::simulator
