#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "engine/engine.h"

namespace shunter::simulator {

// A cluster in memory around the real engine, with a clock that moves only when told. It plays the API server, the
// scheduler and the kubelets, and every call succeeds at once. A trainer runs until it is told to exit.
class Simulator {
 public:
  template <typename T>
  using Objects = std::map<std::string, T>;

  // What the API server holds, by "namespace/name" or by name.
  struct Store {
    Objects<api::Runtime> runtimes;
    Objects<engine::StoredRuntime> stored_runtimes;
    Objects<api::PriorityClass> priority_classes;
    Objects<api::VolumeClaim> claims;  // No pod is scheduled while one has no volume.
    Objects<api::AcceleratorReservation> reservations;
    Objects<api::AcceleratorPool> pools;
    Objects<api::Team> teams;
    Objects<api::DeviceUsage> usage;
    Objects<api::Node> nodes;
    Objects<api::NodeFault> node_faults;
    Objects<api::ResourceSlice> slices;
    Objects<api::ResourceClaim> resource_claims;
    Objects<api::ClaimTemplate> claim_templates;
    Objects<api::DeviceClass> device_classes;
    Objects<api::TrainJob> jobs;
    Objects<api::JobService> services;
    Objects<api::ObservedPod> pods;  // By their job's key, and then by age.
    Objects<api::ObservedPod> foreign_pods;
  };

  struct Faults {
    std::set<std::string> slow_nodes;       // Their kubelets end no deleted pod.
    std::set<std::string> rejecting_nodes;  // Theirs refuse new pods.
    std::set<std::string> refused_jobs;     // The API server refuses their pods.
    std::set<int> unready_ranks;            // They start, and stay unready.
    bool keep_claims = false;               // Those of pods that have ended, until FreeClaims().
    int sigterm_exit_code = 143;
    bool use_grace = false;  // A deleted pod stays for its whole grace period.
  };

  // The first two must outlive it.
  Simulator(const engine::Settings& settings, engine::Observer& observer, Time start);

  // Each creates the object, or replaces its spec.
  void Apply(const api::TrainJob& job) { ApplySpec(store_.jobs, job.meta.Key(), job); }
  void Apply(const api::AcceleratorPool& pool) { ApplySpec(store_.pools, pool.meta.name, pool); }
  void Apply(const api::AcceleratorReservation& one) { ApplySpec(store_.reservations, one.meta.name, one); }
  void Apply(const api::Team& team) { ApplySpec(store_.teams, team.meta.name, team); }
  void Apply(const api::Runtime& runtime) { Put(store_.runtimes, runtime.meta.Key(), runtime); }
  void Apply(const api::Node& node) { Put(store_.nodes, node.name, node); }
  void Apply(const api::PriorityClass& one) { Put(store_.priority_classes, one.name, one); }
  void Apply(const api::VolumeClaim& claim) { Put(store_.claims, claim.key, claim); }
  void Apply(const api::ResourceSlice& slice) { Put(store_.slices, slice.name, slice); }
  void Apply(const api::ResourceClaim& claim) { Put(store_.resource_claims, claim.key, claim); }
  void Apply(const api::ClaimTemplate& one) { Put(store_.claim_templates, one.key, one); }
  void Apply(const api::DeviceClass& one) { Put(store_.device_classes, one.name, one); }
  // Each does nothing if there is none.
  void DeleteSlice(const std::string& name) { Erase(store_.slices, name); }
  void DeleteClaim(const std::string& key) { Erase(store_.resource_claims, key); }
  void DeleteJob(const std::string& key);
  void DeleteNode(const std::string& name);

  void DeleteReservation(const std::string& name) { Erase(store_.reservations, name); }
  void Forgive(const std::string& node) { Erase(store_.node_faults, node); }
  void DeleteTeam(const std::string& name) { Erase(store_.teams, name); }
  // For a pod that is not Shunter's. The simulated scheduler does not see it.
  void SetForeignPod(const std::string& name, std::optional<api::ObservedPod> pod) {
    pod ? Put(store_.foreign_pods, name, std::move(*pod)) : Erase(store_.foreign_pods, name);
  }
  // An event is not stored, so a new operator does not see it.
  void Announce(const api::ScaleEvent& event) { Tell<api::ScaleEvent>(nullptr, &event); }
  void FreeClaims();

  void SetPod(api::Worker pod);
  void DeletePod(api::Worker pod, bool force = false);
  // Ends the pod's trainer.
  void Exit(api::Worker pod, int code);

  // Each of these is false if it changed nothing. The operator runs until it has only statuses to wait for.
  bool RunOperator();
  bool StoreStatuses();
  bool RunScheduler();
  bool RunKubelets();
  // All four in turn, until they rest. It throws if they do not.
  void Run();
  // Runs, then moves the clock, and runs again only at the times that the engine asks for.
  void Advance(Duration duration);
  // When time alone gives the operator or a kubelet work.
  std::optional<Time> NextWakeUp() const;
  // Moves the clock with nobody watching.
  void Skip(Duration duration);
  // The operator forgets all that is not stored.
  void RestartOperator();
  // What a new operator would start from.
  std::unique_ptr<engine::Engine> NewEngine(engine::Observer& observer) const;

  const Store& store() const { return store_; }
  // Oldest first.
  std::vector<lifecycle::WorkerPtr> PodsOf(const std::string& job) const;
  // Where the pod was asked to go.
  const render::Seat& SeatOf(const api::Worker& pod) const { return seats_.at(pod.uid); }
  engine::Snapshot snapshot() const { return engine_->snapshot(); }
  Time now() const { return now_; }

  Faults faults;

 private:
  template <typename T>
  void Tell(const T* before, const T* after) {
    const auto copy = [](const T* object) { return object != nullptr ? std::make_shared<const T>(*object) : nullptr; };
    engine_->Apply(engine::Update<T>{copy(before), copy(after)});
  }

  template <typename T>
  void Put(Objects<T>& objects, const std::string& key, T object) {
    if constexpr (requires { object.meta; }) object.meta.resource_version = NextSerial();
    const auto before = objects.extract(key);
    Tell(before ? &before.mapped() : nullptr, &objects.emplace(key, std::move(object)).first->second);
  }

  template <typename T>
  void Erase(Objects<T>& objects, const std::string& key) {
    if (const auto gone = objects.extract(key)) Tell<T>(&gone.mapped(), nullptr);
  }

  template <typename T>
  void ApplySpec(Objects<T>& objects, const std::string& key, T object) {
    if (const auto known = objects.find(key); known != objects.end()) {
      object.meta.uid = known->second.meta.uid;
      object.meta.created = known->second.meta.created;
      object.meta.generation = known->second.meta.generation;
      object.status = known->second.status;
    } else {
      object.meta.uid = NextSerial();
      object.meta.created = WholeSeconds(now_);
    }
    object.meta.generation = object.meta.generation.value_or(0) + 1;
    Put(objects, key, std::move(object));
  }

  // simulator.cc
  std::string NextSerial();
  engine::Now Clocks() const { return {now_, Instant(now_.time_since_epoch())}; }
  void CarryOut(const engine::Act& act);
  void CarryOut(const engine::CreatePod& create);
  void CarryOut(const engine::Command& command);

  // pods.cc
  static std::string KeyOf(const api::Worker& pod) { return pod.JobKey() + " " + pod.uid; }
  void RemovePod(const api::Worker& pod);
  void CountUse(const std::string& key, int sign);
  bool Fits(const api::Worker& pod, const api::Node& node) const;
  bool Tend(api::Worker pod);
  void EndClaim(const api::Worker& pod);
  // claims.cc
  std::optional<api::ResourceClaim> Allocate(const api::Worker& pod, const std::string& node) const;

  const engine::Settings& settings_;
  engine::Observer& observer_;
  Time now_;
  Store store_;
  int64_t serial_ = 0;
  Objects<render::Seat> seats_;      // By pod UID.
  Objects<api::Resources> in_use_;   // By node.
  std::set<std::string> unsettled_;  // The pods that the scheduler or a kubelet may have work with.
  std::set<std::string> ended_claims_;
  std::unique_ptr<engine::Engine> engine_;
  std::vector<engine::Command> unsent_;  // Statuses.
};

}  // namespace shunter::simulator
