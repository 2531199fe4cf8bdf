#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/pod.h"
#include "api/pod_id.h"
#include "devices/offer.h"
#include "render/workload.h"

namespace shunter::render {

// Where one pod goes. Only a seated one gets devices or a node.
struct Seat {
  api::PodId pod;
  int generation = 1;
  int gang_generation = 1;  // The attempt in which its peers started, which a worker that is replaced alone joins.
  std::optional<devices::Access> access;
  std::string pinned_node;  // Empty leaves the node to the scheduler.
  api::Tier tier = api::Tier::kGuaranteed;
  api::StringMap annotations;  // Its pool's.
  // Labels whose value all workers must share, where that value is not known yet.
  std::vector<std::string> together_by;
  // Keeps it off nodes where the scheduler sees nothing wrong.
  api::NodeSelectorTerm avoidance;
  std::string preferred_node;  // For one that is not pinned.
  bool imex = false;           // It claims a channel of the job's ComputeDomain.
};

// What a role's pods under a choice have in common: everything but their devices, node and identity.
api::PodSpec CommonSpec(const Workload& workload, const Choice& choice, const Role& role);

api::Pod RenderWorker(const Workload& workload, const Choice& choice, const Seat& seat);
api::HeadlessService RenderService(const Workload& workload);

// What is allowed, but seldom meant.
std::vector<std::string> WarningsFor(const Workload& workload, const Choice& choice);

}  // namespace shunter::render
