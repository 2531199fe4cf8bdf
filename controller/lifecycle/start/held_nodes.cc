#include "lifecycle/start/held_nodes.h"

#include <algorithm>

#include "lifecycle/failure/recovery.h"
#include "placement/fit/fit.h"

namespace shunter::lifecycle {
namespace {

using placement::Allocation;
using placement::NodeInfo;

constexpr size_t kMaxNodes = 256;

bool IsRestarting(const Allocation& holder, const World& world) {
  const api::TrainJob* job = world.jobs.FindStored(holder.owner());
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
    if (holder->owner() == view.job || holder->terms.leaving) continue;
    others.amounts.Add(holder->On(info.node->name));
    others.unseen = others.unseen || !IsRunning(*holder, pass.world);
    others.restarting = others.restarting || IsRestarting(*holder, pass.world);
  }
  for (const placement::Hold& hold : view.holds) {
    const api::Resources& held = placement::AmountsOn(hold.nodes, info.node->name);
    if (held.empty() || !view.IsBoundBy(hold, pass.internal.admission.tier, pass.PlacedChoice().value_or(0))) continue;
    others.amounts.Add(held);
    others.unseen = true;
  }
  return others;
}

int64_t RoomBeside(const Others& others, const NodeInfo& info, const api::Resources& footprint) {
  int64_t room = INT32_MAX;
  for (const auto& [resource, need] : footprint) {
    const int64_t left = info.allocatable.Get(resource) - info.foreign.Get(resource) + info.Preemptible(resource) -
                         others.amounts.Get(resource);
    room = std::min(room, left / need);
  }
  return room;
}

// Where the pods could go. A null option is for pods with no seat.
std::vector<const NodeInfo*> NodesInReach(const Pass& pass, const placement::Option* option) {
  std::vector<const NodeInfo*> nodes;
  if (option == nullptr || !option->devices) {
    for (const auto& [name, info] : pass.world.cache.nodes()) nodes.push_back(info);
  } else if (const placement::FlavorInfo* flavor_info = pass.world.cache.FindFlavor(pass.PlacedFlavor())) {
    for (const auto& [name, member] : flavor_info->members()) nodes.push_back(member.info);
  }
  return nodes;
}

}  // namespace

OffLimits::OffLimits(const Pass& pass, const render::Role& role) {
  const placement::CacheView view = ViewOf(pass);
  const bool seated = role.part == render::Part::kSeated;
  const placement::Option* option =
      seated ? &pass.blueprint()->demand.options[static_cast<size_t>(*pass.PlacedChoice())] : nullptr;
  const api::Resources requests = api::RequestsOf(role.pod.spec);
  const auto needs_on = [&](const NodeInfo& info) {
    return seated ? NodeRequests(view.cache, *option, info.OfferOf(pass.status.placement->accelerator)) : requests;
  };
  const int count = seated ? option->workers : role.replicas * role.pods;
  const bool use_devices = seated ? option->devices.has_value() : view.cache.DevicesIn(requests) > 0;
  // Such pods may wait long, and should then take whatever node comes free or is added.
  const bool lack_seats = !seated || placement::CountNodesToCome(pass.internal.gang().nodes) > 0;
  // The pods of a running job keep the scheduler out by themselves, until it restarts.
  std::vector<const api::Node*> full;
  for (const NodeInfo* info : NodesInReach(pass, option)) {
    const Others others = OthersOn(*info, pass, view);
    const int64_t room = others.amounts.empty() ? count : RoomBeside(others, *info, needs_on(*info));
    const bool at_risk = room < count && (lack_seats ? others.restarting : others.unseen);
    const bool for_maintenance =
        info->maintenance_from && (info->in_maintenance || view.RunsIntoMaintenance(*info, pass.internal.admission.tier,
                                                                                    pass.PlacedChoice().value_or(0)));
    if (at_risk || for_maintenance || (info->gpu_fault && use_devices) ||
        IsAvoided(pass, info->node->name, /*only_excluded=*/lack_seats)) {
      nodes_.push_back(info->node.get());
    } else if (room <= 0 && !lack_seats) {
      full.push_back(info->node.get());
    }
  }
  if (lack_seats && !nodes_.empty() && UsesKarpenter(view.cache)) nodes_.clear();
  nodes_.insert(nodes_.end(), full.begin(), full.end());
  nodes_.resize(std::min(nodes_.size(), kMaxNodes));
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
  const bool seated = role.part == render::Part::kSeated;
  if (seated && (!pass.PlacedChoice() || placement::CountNodesToCome(pass.internal.gang().nodes) == 0)) return false;
  pass.Reached(pass.now + kLookAgain);
  // Its list may be outdated although there still is one. A worker has the schedule timeout for that.
  if (!seated && pass.now >= worker.created + std::chrono::minutes(5)) return true;
  return OffLimits(pass, role).empty();
}

bool IsOnHeldDevices(const Pass& pass, const api::Worker& worker) {
  const bool in_seat = pass.NodeOf(worker.rank) == worker.node;
  if (in_seat || !worker.HoldsResources() || !pass.world.cache.IsOvercommitted(worker.node)) return false;
  return std::ranges::any_of(pass.world.cache.Find(worker.node)->holders, [&](const Allocation* holder) {
    return holder->owner() != pass.job.meta.Key() && IsRestarting(*holder, pass.world);
  });
}

}  // namespace shunter::lifecycle
