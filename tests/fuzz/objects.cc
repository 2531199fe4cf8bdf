// A file of jobs, runtimes, nodes, pods and pools: decoded, rendered, placed and stepped as the operator would.
#include <nlohmann/json.hpp>

#include "api/codec/codec.h"
#include "api/scale_event.h"
#include "kube/json.h"
#include "lifecycle/allocation.h"
#include "lifecycle/step.h"
#include "placement/place.h"
#include "render/layout.h"
#include "render/snapshot.h"
#include "targets.h"
#include "yaml/yaml.h"

namespace shunter::fuzz {
namespace {

constexpr Time kNow{std::chrono::years(60)};

// The input's objects. Of jobs and runtimes the last counts.
struct Scene : lifecycle::JobDirectory {
  explicit Scene(const devices::Catalogue& catalogue) : cache(catalogue) {}
  const api::TrainJob* FindStored(std::string_view /*key*/) const override { return nullptr; }
  std::vector<const api::TrainJob*> DependantsOf(std::string_view /*key*/) const override { return {}; }

  api::TrainJob job{.meta = {.name = "job"}};
  std::shared_ptr<const api::Runtime> runtime;
  placement::ClusterCache cache;
  lifecycle::Children children{.service = lifecycle::ServiceState::kPresent, .runtime_stored = true};
};

void CheckOffers(const api::Node& node, const devices::Catalogue& catalogue) {
  for (const devices::Offer& offer : devices::OffersOf(node, catalogue)) {
    const auto& required = offer.access.requirements;
    Expect(api::HasLabels(node.labels, offer.access.selector) &&
               (required.empty() || api::Selects({{{.expressions = required}}}, node.name, node.labels)),
           "a pod that asks for a node's offer can reach that node");
  }
}

void AddToScene(const nlohmann::json& object, Scene& scene) {
  const std::string_view kind = kube::TextMember(object, "kind");
  if (kind == api::kTrainJobKind) scene.job = api::DecodeTrainJob(object);
  if (kind.ends_with("Runtime")) scene.runtime = std::make_shared<const api::Runtime>(api::DecodeRuntime(object));
  if (kind == api::kPoolKind) scene.cache.SetPool(api::DecodePool(object));
  if (kind == api::kReservationKind) scene.cache.SetReservation(api::DecodeReservation(object));
  if (kind == "Event") api::DecodeScaleEvent(object);
  if (kind == "Node") {
    const api::Node node = api::DecodeNode(object);
    CheckOffers(node, scene.cache.catalogue());
    scene.cache.SetNode(node);
  }
  if (const auto pod = kind == "Pod" ? api::DecodePod(object) : std::nullopt) {
    pod->worker ? scene.children.workers.push_back(pod->worker) : scene.cache.AddForeignPod(pod->node, pod->requests);
  }
}

void CheckStatus(const api::TrainJobStatus& status) {
  const std::string stored = api::EncodeStatusUpdate({}, status);
  const api::TrainJob read = api::DecodeTrainJob(nlohmann::json::parse(stored));
  Expect(!read.unreadable_status && api::EncodeStatusUpdate({}, read.status) == stored, "a status reads back");
}

void CheckPod(const render::Workload& workload, const render::Choice& choice, const render::Seat& seat) {
  const api::Pod pod = render::RenderWorker(workload, choice, seat);
  Expect(pod.meta.ns == workload.job.ns && pod.meta.owners.size() == 1 && pod.meta.finalizers.empty(),
         "a pod is the job's alone, in its namespace");
  Expect(pod.meta.name.size() <= 63, "a pod's name fits a label");
  const auto seen = api::DecodePod(nlohmann::json::parse(api::Encode(pod)));
  Expect(seen && seen->worker && seen->worker->id() == seat.pod && seen->worker->generation == seat.generation &&
             !seen->worker->spot,
         "the operator knows its pod again, whatever the template says");
}

void CheckRendering(const render::Workload& workload, const devices::Catalogue& catalogue) {
  const render::Choice& choice = workload.choices.back();
  const render::Layout layout(workload, choice.num_nodes);
  for (size_t role = 0; role < workload.roles.size(); ++role) {
    if (layout.PodsOf(role).empty()) continue;
    render::Seat seat{.pod = layout.PodsOf(role).back(), .generation = 2};
    if (choice.devices && workload.roles[role].part == render::Part::kSeated) {
      seat.access = devices::AssumedAccess(*choice.devices, catalogue);
    }
    CheckPod(workload, choice, seat);
  }
}

void CheckSteps(const lifecycle::Resolution& resolution, Scene& scene) {
  api::TrainJob& job = scene.job;
  const lifecycle::RelatedObjects related;
  const lifecycle::World world{.cache = scene.cache, .related = related, .jobs = scene, .now = kNow};
  for (int round = 0; round < 2; ++round) {
    scene.cache.SetAllocation(job.meta.Key(),
                              lifecycle::FootprintOf(job, job.status, resolution, scene.children.workers, scene.cache),
                              lifecycle::TermsOf(job, job.status));
    scene.cache.Settle(kNow);
    lifecycle::Decision decision = lifecycle::Step(job, resolution, scene.children, world, nullptr);
    if (const auto queued = decision.queued) {
      const placement::Verdict verdict = placement::Place(
          {.cache = scene.cache, .now = kNow, .job = queued->job, .requester = queued->requester}, queued->demand);
      decision = lifecycle::Step(job, resolution, scene.children, world, &verdict);
    }
    job.status = std::move(decision.status);
    CheckStatus(job.status);
  }
}

}  // namespace

void FuzzObjects(std::string_view input) {
  static const devices::Catalogue kCatalogue = devices::Catalogue::BuiltIn();
  const auto documents = yaml::ReadDocuments(input);
  if (!documents) return;
  Scene scene(kCatalogue);
  for (const yaml::Document& document : *documents) AddToScene(document.value(), scene);
  scene.job.meta.uid = "uid";

  const lifecycle::Resolution resolution = lifecycle::Resolve(scene.job, scene.runtime, kCatalogue);
  if (resolution.blueprint) {
    CheckRendering((*resolution.blueprint)->workload, kCatalogue);
    const auto thawed = render::ReadSnapshot(render::RenderSnapshot(*scene.runtime, "ns"));
    Expect(thawed && thawed->hash == scene.runtime->hash, "a runtime comes back from its snapshot");
  }
  if (!scene.job.unreadable_status) CheckSteps(resolution, scene);
}

}  // namespace shunter::fuzz
