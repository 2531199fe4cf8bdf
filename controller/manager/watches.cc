#include "manager/watches.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/codec/codec.h"
#include "api/codec/pool_codec.h"
#include "kube/watch/cache.h"
#include "log/log.h"
#include "manager/api_resources.h"
#include "render/identity.h"
#include "render/snapshot.h"

namespace shunter::manager {
namespace {

template <typename T>
using Ptr = std::shared_ptr<const T>;

}  // namespace

struct Watches::Source {
  kube::Resource resource;
  std::string labels;
  kube::KeyBy key_by = kube::KeyBy::kName;
  std::vector<std::string> unread;  // Lists and maps that the decoder never reads.
  std::string fields;
};

// `on_change` gets the object before, after, and its last state if it is gone.
template <typename T, typename Decode, typename OnChange>
auto Watches::Start(const Source& source, Decode decode, OnChange on_change) {
  auto on_failure = [name = source.resource.Name(), said = std::string()](const kube::Response& response) mutable {
    // The client itself reports an outage.
    if (response.IsUnreachable() || std::exchange(said, response.message) == response.message) return;
    log::Error("cannot list; trying again", {{"resource", name}, {"error", response.message}});
  };
  auto cache = std::make_shared<kube::Cache<T>>(
      client_, loop_,
      typename kube::Cache<T>::Options{
          .source = {.resource = source.resource, .selector = {source.labels, source.fields}, .unread = source.unread},
          .key_by = source.key_by,
          .decode = std::move(decode),
          .on_change = std::move(on_change),
          .on_failure = std::move(on_failure)});
  cache->Start();
  return cache;
}

template <typename T, typename Decode, typename OnChange>
void Watches::Watch(const Source& source, Decode decode, OnChange on_change) {
  synced_.emplace_back([cache = Start<T>(source, std::move(decode), std::move(on_change))] { return cache->synced(); });
}

template <typename T>
void Watches::Mirror(const kube::Resource& resource, T (*decode)(const nlohmann::json&), std::string T::* key,
                     lifecycle::Surroundings::ByKey<T>& objects) {
  Watch<T>({resource}, decode,
           [this, key, &objects](const Ptr<T>& before, const Ptr<T>& after, const Ptr<T>& /*last*/) {
             if (before && after && *before == *after) return;
             const std::string& name = (after ? *after : *before).*key;
             if (after) {
               objects[name] = *after;
             } else {
               objects.erase(name);
             }
             state_.WakeWaiting(name.contains('/') ? name.substr(0, name.find('/')) : "");
           });
}

Watches::Watches(kube::Client& client, kube::EventLoop& loop, ClusterState& state, Custody& custody)
    : client_(client), loop_(loop), state_(state), custody_(custody), job_sets_(client, loop, state) {
  WatchJobs();
  WatchChildren();
  WatchCapacity();
  WatchPools();
  if (state.books.scaling().discovered_pools) WatchAutoscalers();
}

bool Watches::synced() const {
  return job_sets_.synced() && std::ranges::all_of(synced_, [](const auto& synced) { return synced(); });
}

void Watches::WatchJobs() {
  Watch<api::TrainJob>({resource::TrainJobs()}, api::DecodeTrainJob,
                       [this](const JobPtr& before, const JobPtr& after, const JobPtr& /*last*/) {
                         after ? custody_.SetJob(after) : custody_.RemoveJob(*before);
                       });
  for (const kube::Resource& runtimes : {resource::Runtimes(), resource::ClusterRuntimes()}) {
    Watch<api::Runtime>({runtimes}, api::DecodeRuntime,
                        [this](const RuntimePtr& before, const RuntimePtr& after, const RuntimePtr& /*last*/) {
                          state_.SetRuntime((after ? after : before)->meta.Key(), after);
                        });
  }
  using MetaPtr = Ptr<api::ObjectMeta>;
  Watch<api::ObjectMeta>({.resource = resource::Webhooks(),
                          .unread = {"webhooks"},
                          .fields = fmt::format("metadata.name={}", resource::kTrainerWebhook)},
                         api::DecodeMeta,
                         [this](const MetaPtr& /*before*/, const MetaPtr& after, const MetaPtr& /*last*/) {
                           state_.SetTrainerRunning(after != nullptr);
                         });
}

void Watches::WatchChildren() {
  using PodPtr = Ptr<api::ObservedPod>;
  const Source pods{.resource = resource::Pods(),
                    .key_by = kube::KeyBy::kUid,
                    .unread = {"affinity", "args", "command", "env", "envFrom", "hostIPs", "labels", "lastState",
                               "lifecycle", "livenessProbe", "nodeSelector", "podIPs", "ports", "projected",
                               "readinessProbe", "securityContext", "startupProbe", "tolerations", "volumeMounts"}};
  Watch<api::ObservedPod>(pods, api::DecodePod, [this](const PodPtr& before, const PodPtr& after, const PodPtr& last) {
    custody_.ChangePod(before.get(), after.get(), last.get());
  });
  using EventPtr = Ptr<api::PodEvent>;
  Watch<api::PodEvent>({.resource = resource::Events(), .fields = std::string(api::kPodEventFields)},
                       api::DecodePodEvent,
                       [this](const EventPtr& before, const EventPtr& after, const EventPtr& /*last*/) {
                         if (before) state_.RemovePodEvent(*before);
                         if (after) state_.SetPodEvent(*after);
                       });
  using ServicePtr = Ptr<api::JobService>;
  Watch<api::JobService>({resource::Services(), fmt::format("{}={}", api::kManagedByLabel, api::kManager)},
                         api::DecodeJobService,
                         [this](const ServicePtr& before, const ServicePtr& after, const ServicePtr& /*last*/) {
                           state_.ChangeService(before.get(), after.get());
                         });
  Watch<api::Runtime>(
      {resource::ConfigMaps(), std::string(render::kSnapshotLabel)},
      [](const nlohmann::json& object) { return render::ReadSnapshot(api::DecodeConfigMap(object)); },
      [this](const RuntimePtr& before, const RuntimePtr& after, const RuntimePtr& /*last*/) {
        state_.SetSnapshot((after ? after : before)->meta.Key(), after);
      });
}

void Watches::WatchCapacity() {
  using NodePtr = Ptr<api::Node>;
  Watch<api::Node>({.resource = resource::Nodes(),
                    .unread = {"addresses", "images", "runtimeHandlers", "volumesAttached", "volumesInUse"}},
                   api::DecodeNode, [this](const NodePtr& before, const NodePtr& after, const NodePtr& /*last*/) {
                     after ? state_.SetNode(after, kube::WallTime()) : state_.RemoveNode(before->name);
                   });
  lifecycle::Surroundings& around = state_.surroundings;
  Mirror(resource::PriorityClasses(), api::DecodePriorityClass, &api::PriorityClass::name, around.priority_classes);
  Mirror(resource::Claims(), api::DecodeVolumeClaim, &api::VolumeClaim::key, around.claims);
  Mirror(resource::Volumes(), api::DecodePersistentVolume, &api::PersistentVolume::name, around.volumes);
  Mirror(resource::Quotas(), api::DecodeResourceQuota, &api::ResourceQuota::key, around.quotas);
}

void Watches::WatchPools() {
  using PoolPtr = Ptr<api::AcceleratorPool>;
  Watch<api::AcceleratorPool>({resource::Pools()}, api::DecodePool,
                              [this](const PoolPtr& before, const PoolPtr& after, const PoolPtr& /*last*/) {
                                after ? state_.SetPool(*after) : state_.RemovePool(before->meta.name);
                                if (after && after->spec.autoscaling) WatchAutoscalers();
                              });
  using ReservationPtr = Ptr<api::AcceleratorReservation>;
  Watch<api::AcceleratorReservation>(
      {resource::Reservations()}, api::DecodeReservation,
      [this](const ReservationPtr& before, const ReservationPtr& after, const ReservationPtr& /*last*/) {
        after ? state_.SetReservation(*after) : state_.RemoveReservation(before->meta.name);
      });
}

void Watches::WatchAutoscalers() {
  using EventPtr = Ptr<api::ScaleEvent>;
  if (scale_events_) return;
  // A field selector cannot say "or", so it names the busy sources that are no autoscalers.
  scale_events_ = Start<api::ScaleEvent>(
      {.resource = resource::Events(), .fields = "source!=kubelet,source!=default-scheduler,source!=shunter"},
      api::DecodeScaleEvent, [this](const EventPtr& before, const EventPtr& after, const EventPtr& /*last*/) {
        after ? state_.SetScaleEvent(*after) : state_.RemoveScaleEvent(*before);
      });
}

}  // namespace shunter::manager
