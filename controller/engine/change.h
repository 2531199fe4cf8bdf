#pragma once

#include <memory>
#include <string>
#include <variant>

#include "api/dra.h"
#include "api/node_fault.h"
#include "api/pool.h"
#include "api/team.h"
#include "lifecycle/step.h"

// What a driver tells the engine of the cluster.
namespace shunter::engine {

// The ConfigMap that keeps the runtime which a job started with.
struct StoredRuntime : api::Runtime {};

// Kubeflow Trainer's webhook configuration.
struct TrainerWebhook {};

// The TrainJob that controls a JobSet.
struct OwningJob {
  std::string key;
  std::string uid;

  bool operator==(const OwningJob&) const = default;
};

template <typename T>
struct Update {
  std::shared_ptr<const T> before;  // Null for an object that is new.
  std::shared_ptr<const T> after;   // Null for one that is gone.
  std::shared_ptr<const T> last;    // Then its final state, if that is known.

  const T& either() const { return after ? *after : *before; }
};

template <typename... Kinds>
using UpdateOf = std::variant<Update<Kinds>...>;

using Change =
    UpdateOf<api::TrainJob, api::Runtime, StoredRuntime, api::ObservedPod, api::PodEvent, api::JobService, api::Node,
             api::AcceleratorPool, api::AcceleratorReservation, api::Team, api::DeviceUsage, api::NodeFault,
             api::ScaleEvent, api::PriorityClass, api::VolumeClaim, api::PersistentVolume, api::ResourceQuota,
             api::ResourceSlice, api::ResourceClaim, api::ClaimTemplate, api::DeviceClass, OwningJob, TrainerWebhook>;

template <typename... Visitors>
struct Overloaded : Visitors... {
  using Visitors::operator()...;
};
template <typename... Visitors>
Overloaded(Visitors...) -> Overloaded<Visitors...>;

}  // namespace shunter::engine
