#include "lifecycle/start/held_nodes.h"

#include <algorithm>

#include "lifecycle/failure/avoidance.h"
#include "placement/fit/seating.h"
#include "render/objects.h"

namespace shunter::lifecycle {
namespace {

using placement::Allocation;
using placement::NodeInfo;

constexpr size_t kMaxNodes = 256;

bool IsRestarting(const Allocation& holder, const World& world) {
  const api::TrainJob* job = world.jobs.FindStored(holder.job);
  return job != nullptr && job->status.phase == api::Phase::kRestarting;
}

// Karpenter adds no node for a pod whose affinity names nodes, by label or by field.
bool UsesKarpenter(const placement::ClusterCache& cache) {
  const auto names_it = [](const api::StringMap& labels) {
    return std::ranges::any_of(labels, [](const auto& label) { return label.first.starts_with("karpenter."); });
  };
  return std::ranges::any_of(cache.pools(),
                             [&](const auto& pool) { return names_it(pool.second.spec().node_selector); }) ||
         std::ranges::any_of(cache.nodes(), [&](const auto& node) { return names_it(node.second->node->labels); });
}

// What others keep of a node, whether or not pods show it.
struct Others {
  api::Resources amounts;
  bool unseen = false;  // Some of it looks free to the scheduler.
  bool restarting = false;
};

Others OthersOn(const NodeInfo& info, const Pass& pass, const placement::CacheView& view) {
  Others others;
  for (const Allocation* holder : info.holders) {
    if (holder->job == view.job || holder->terms.leaving) continue;
    others.amounts.Add(holder->On(info.node->name));
    others.unseen = others.unseen || !IsRunning(*holder, pass.world);
    others.restarting = others.restarting || IsRestarting(*holder, pass.world);
  }
  for (const placement::Hold& hold : view.holds) {
    const api::Resources& held = placement::AmountsOn(hold.nodes, info.node->name);
    if (held.empty() || !view.IsBoundBy(hold, pass.internal.admission.tier)) continue;
    others.amounts.Add(held);
    others.unseen = true;
  }
  return others;
}

int64_t RoomBeside(const Others& others, const NodeInfo& info, const api::Resources& footprint) {
  int64_t room = INT32_MAX;
  for (const auto& [resource, need] : footprint) {
    const int64_t left = info.node->allocatable.Get(resource) - info.foreign.Get(resource) +
                         info.Preemptible(resource) - others.amounts.Get(resource);
    room = std::min(room, left / need);
  }
  return room;
}

}  // namespace

struct OffLimits::Pods {
  std::vector<const NodeInfo*> nodes;  // Where they could go.
  std::function<api::Resources(const NodeInfo&)> footprint;
  int count = 1;
  bool use_devices = false;
  // They may wait long, and should then take whatever node comes free or is added.
  bool lack_seats = false;
};

OffLimits::OffLimits(const Pass& pass, const Pods& pods) {
  const placement::CacheView view{.cache = pass.world.cache,
                                  .now = pass.now,
                                  .job = pass.job.meta.Key(),
                                  .requester = RequesterOf(pass.job, pass.internal),
                                  .holds = pass.world.holds};
  // The pods of a running job keep the scheduler out by themselves, until it restarts.
  std::vector<const api::Node*> full;
  for (const NodeInfo* info : pods.nodes) {
    const Others others = OthersOn(*info, pass, view);
    const int64_t room = others.amounts.empty() ? pods.count : RoomBeside(others, *info, pods.footprint(*info));
    const bool at_risk = room < pods.count && (pods.lack_seats ? others.restarting : others.unseen);
    if (at_risk || (info->gpu_fault && pods.use_devices) ||
        IsAvoided(pass, info->node->name, /*only_excluded=*/pods.lack_seats)) {
      nodes_.push_back(info->node.get());
    } else if (room <= 0 && !pods.lack_seats) {
      full.push_back(info->node.get());
    }
  }
  if (pods.lack_seats && !nodes_.empty() && UsesKarpenter(pass.world.cache)) nodes_.clear();
  nodes_.insert(nodes_.end(), full.begin(), full.end());
  nodes_.resize(std::min(nodes_.size(), kMaxNodes));
}

OffLimits OffLimits::ForSeats(const Pass& pass, int choice) {
  const placement::ClusterCache& cache = pass.world.cache;
  const placement::Option& option = pass.blueprint()->demand.options[static_cast<size_t>(choice)];
  const placement::Flavor flavor = pass.PlacedFlavor();
  Pods pods{.footprint = [&](const NodeInfo& info) { return FootprintOn(cache, info, option, flavor); },
            .count = option.workers,
            .use_devices = option.devices.has_value(),
            .lack_seats = placement::CountNodesToCome(pass.internal.gang().nodes) > 0};
  if (!option.devices) {
    for (const auto& [name, info] : cache.nodes()) pods.nodes.push_back(info);
  } else if (const auto flavor_info = cache.flavor_infos().find(flavor); flavor_info != cache.flavor_infos().end()) {
    for (const auto& [name, member] : flavor_info->second.members()) pods.nodes.push_back(member.info);
  }
  return {pass, pods};
}

OffLimits OffLimits::ForUnplanned(const Pass& pass, const render::Role& role) {
  const api::Resources requests = api::RequestsOf(role.pod.spec);
  Pods pods{.footprint = [&](const NodeInfo& /*info*/) -> const api::Resources& { return requests; },
            .count = role.replicas * role.pods,
            .use_devices = pass.world.cache.DevicesIn(requests) > 0,
            .lack_seats = true};
  for (const auto& [name, info] : pass.world.cache.nodes()) pods.nodes.push_back(info);
  return {pass, pods};
}

api::NodeSelectorTerm OffLimits::Term(const api::PlannedNode& planned_node) const {
  api::NodeSelectorTerm term;
  api::Requirement hosts{std::string(api::kHostLabel), "NotIn"};
  for (const api::Node* node : nodes_) {
    if (node->name == planned_node) continue;
    // A field takes only one value, so the label makes a much shorter list.
    if (const std::string_view host = api::ValueOf(node->labels, api::kHostLabel); !host.empty()) {
      hosts.values.emplace_back(host);
    } else {
      term.fields.push_back({"metadata.name", "NotIn", {node->name}});
    }
  }
  if (!hosts.values.empty()) term.expressions.push_back(std::move(hosts));
  return term;
}

bool AvoidsInVain(Pass& pass, const api::Worker& worker, const render::Role& role) {
  // The end of another job's restart does not wake this one.
  constexpr Seconds kLookAgain{5};
  if (!worker.avoids_nodes || !worker.unschedulable || worker.deletion_deadline) return false;
  const auto choice = pass.PlacedChoice();
  const bool seated = role.part == render::Part::kSeated;
  if (seated && (!choice || placement::CountNodesToCome(pass.internal.gang().nodes) == 0)) return false;
  pass.Reached(pass.now + kLookAgain);
  // Its list may be outdated although there still is one. A worker has the schedule timeout for that.
  if (!seated && pass.now >= worker.created + std::chrono::minutes(5)) return true;
  return (seated ? OffLimits::ForSeats(pass, *choice) : OffLimits::ForUnplanned(pass, role)).empty();
}

bool IsOnHeldDevices(const Pass& pass, const api::Worker& worker) {
  const bool in_seat =
      worker.rank < pass.pods.seats && pass.internal.gang().nodes[static_cast<size_t>(worker.rank)] == worker.node;
  if (in_seat || !worker.HoldsResources() || !pass.world.cache.IsOvercommitted(worker.node)) return false;
  return std::ranges::any_of(pass.world.cache.Find(worker.node)->holders, [&](const Allocation* holder) {
    return holder->job != pass.job.meta.Key() && IsRestarting(*holder, pass.world);
  });
}

}  // namespace shunter::lifecycle
