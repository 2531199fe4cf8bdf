// The scheduler, the kubelets and the garbage collector.
#include <algorithm>
#include <utility>

#include "simulator/simulator.h"

namespace shunter::simulator {

std::vector<lifecycle::WorkerPtr> Simulator::PodsOf(const std::string& job) const {
  std::vector<lifecycle::WorkerPtr> pods;
  const std::string prefix = job + " ";
  for (auto pod = store_.pods.lower_bound(prefix); pod != store_.pods.end() && pod->first.starts_with(prefix); ++pod)
    pods.push_back(pod->second.worker);
  return pods;
}

void Simulator::CountUse(const std::string& key, int sign) {
  const auto pod = store_.pods.find(key);
  if (pod != store_.pods.end() && pod->second.worker->HoldsResources())
    in_use_[pod->second.worker->node].Add(pod->second.worker->requests, sign);
}

void Simulator::SetPod(api::Worker pod) {
  const std::string key = KeyOf(pod);
  CountUse(key, -1);
  Put(store_.pods, key, {.worker = std::make_shared<const api::Worker>(std::move(pod))});
  CountUse(key, 1);
  unsettled_.insert(key);
}

void Simulator::RemovePod(const api::Worker& pod) {
  const std::string key = KeyOf(pod);
  CountUse(key, -1);
  unsettled_.erase(key);
  seats_.erase(pod.uid);
  Erase(store_.pods, key);
  EndClaim(pod);
}

void Simulator::EndClaim(const api::Worker& pod) {
  if (!pod.has_claims) return;
  ended_claims_.insert(api::KeyOf(pod.ns, pod.uid));
  if (!faults.keep_claims) FreeClaims();
}

void Simulator::DeletePod(api::Worker pod, bool force) {
  if (pod.deletion_deadline && !force && !pod.terminal) return;
  pod.forced = force || pod.terminal || pod.node.empty();
  if (!pod.deletion_deadline) pod.deletion_deadline = WholeSeconds(now_) + pod.grace_period;
  SetPod(pod);
  if (pod.forced) RemovePod(pod);
}

void Simulator::DeleteNode(const std::string& name) {
  Erase(store_.nodes, name);
  for (const auto& [key, pod] : store_.pods) {
    if (pod.worker->node == name) unsettled_.insert(key);
  }
}

void Simulator::Exit(api::Worker pod, int code) {
  pod.terminal = true;
  pod.ready = false;
  const bool unprompted = !pod.deletion_deadline && !pod.disruption;
  if (!pod.exit)
    pod.exit = {.code = code,
                .time = WholeSeconds(now_),
                .unprompted = unprompted,
                .seen_at_version = NextSerial(),
                .container = std::string(api::kTrainerContainer)};
  SetPod(pod);
  EndClaim(pod);
}

bool Simulator::Fits(const api::Worker& pod, const api::Node& node) const {
  const render::Seat& seat = SeatOf(pod);
  const auto selects = [&](const api::NodeSelectorTerm& term) {
    return term == api::NodeSelectorTerm() || api::Selects({{term}}, node.name, node.labels);
  };
  if (node.cordoned || node.readiness != api::Readiness::kReady || !selects(seat.avoidance)) return false;
  if (seat.access && (!api::HasLabels(node.labels, seat.access->selector) || !selects({seat.access->requirements})))
    return false;
  if (pod.has_claims && !Allocate(pod, node.name)) return false;
  const auto used = in_use_.find(node.name);
  return std::ranges::all_of(pod.requests, [&](const auto& need) {
    if (pod.has_claims &&
        (need.name == devices::kImexChannel || (seat.access->claim && need.name == seat.access->resource)))
      return true;
    return need.amount + (used == in_use_.end() ? 0 : used->second.Get(need.name)) <= node.allocatable.Get(need.name);
  });
}

bool Simulator::RunScheduler() {
  const bool mountable =
      std::ranges::none_of(store_.claims, [](const auto& claim) { return claim.second.volume.empty(); });
  bool changed = false;
  for (const std::string& key : unsettled_) {
    if (!store_.pods.at(key).worker->node.empty()) continue;
    api::Worker pod = *store_.pods.at(key).worker;
    const std::string& pin = SeatOf(pod).pinned_node;
    const auto [first, end] =
        pin.empty() ? std::pair(store_.nodes.begin(), store_.nodes.end()) : store_.nodes.equal_range(pin);
    const auto node = std::find_if(first, end, [&](const auto& entry) { return mountable && Fits(pod, entry.second); });
    if (node != end) {
      if (pod.has_claims) Apply(*Allocate(pod, node->first));
      pod.node = node->first;
      pod.bound = WholeSeconds(now_);
      pod.unschedulable.reset();
    } else if (std::exchange(pod.unschedulable, api::Notice{"Unschedulable", "no node fits"})) {
      continue;
    }
    SetPod(std::move(pod));
    changed = true;
  }
  return changed;
}

// False if there was nothing to do for now.
bool Simulator::Tend(api::Worker pod) {
  const auto job = store_.jobs.find(pod.JobKey());
  const auto node = store_.nodes.find(pod.node);
  if (!pod.deletion_deadline && (job == store_.jobs.end() || job->second.meta.uid != pod.job_uid)) {
    DeletePod(std::move(pod));
  } else if (!pod.node.empty() && node == store_.nodes.end()) {
    RemovePod(pod);
  } else if (pod.node.empty() || node->second.readiness != api::Readiness::kReady) {
    return false;
  } else if (pod.deletion_deadline) {
    if (faults.slow_nodes.contains(pod.node) || (faults.use_grace && now_ < pod.deletion_deadline)) return false;
    Exit(pod, faults.sigterm_exit_code);
    RemovePod(pod);
  } else if (pod.started || pod.terminal) {
    unsettled_.erase(KeyOf(pod));
    return false;
  } else if (faults.rejecting_nodes.contains(pod.node)) {
    pod.terminal = true;
    pod.pod_failure = {"UnexpectedAdmissionError", "no healthy devices"};
    pod.exit = {.reason = pod.pod_failure->reason};
    SetPod(std::move(pod));
  } else {
    pod.started = true;
    pod.ready = pod.step || !faults.unready_ranks.contains(pod.rank);
    SetPod(std::move(pod));
  }
  return true;
}

bool Simulator::RunKubelets() {
  bool changed = false;
  for (const std::string& key : std::set(unsettled_)) changed = Tend(*store_.pods.at(key).worker) || changed;
  return changed;
}

}  // namespace shunter::simulator
