#include "cli/render_command.h"

#include <fmt/core.h>

#include <functional>
#include <nlohmann/json.hpp>

#include "api/codec/codec.h"
#include "base/text.h"
#include "cli/manifests.h"
#include "kube/json.h"
#include "lifecycle/spec/resolution.h"
#include "lifecycle/start/seats.h"
#include "placement/place.h"
#include "placement/unknown_names.h"
#include "render/agent.h"
#include "render/claims.h"
#include "render/frameworks/mpi.h"
#include "render/layout.h"
#include "render/objects.h"
#include "render/validation/validation.h"

namespace shunter::cli {
namespace {

// The output is held until every job has been checked.
constexpr size_t kMaxOutputBytes = size_t{256} << 20U;

const Sourced<api::Runtime>* FindRuntime(const Manifests& manifests, const api::TrainJob& job) {
  const api::RuntimeRef& reference = job.spec.runtime_ref;
  const std::string ns = reference.kind == api::kRuntimeKind ? job.meta.ns : "";
  for (const Sourced<api::Runtime>& runtime : manifests.runtimes) {
    if (runtime.object.meta.name == reference.name && runtime.object.meta.ns == ns) return &runtime;
  }
  return nullptr;
}

// Points at the list that the job's choices came from.
std::string LocateChoice(const Sourced<api::TrainJob>& job, const Source& runtime, int index, std::string text) {
  const bool own = !job.object.spec.placement.accelerators.empty();
  if (!own && !Trim(api::ValueOf(job.object.meta.annotations, api::kAcceleratorsAnnotation)).empty()) {
    return job.source.Locate({fmt::format("metadata.annotations.{}", api::kAcceleratorsAnnotation), std::move(text)});
  }
  return (own ? job.source : runtime)
      .Locate({fmt::format("spec.placement.accelerators[{}].type", index), std::move(text)});
}

// Some mistakes show only once a job uses the runtime, so a job that sets as little as it can stands in.
Result<void> CheckAlone(const Sourced<api::Runtime>& runtime, const devices::Catalogue& catalogue,
                        std::vector<std::string>& warnings) {
  api::TrainJob job{.meta = {.name = "job"}, .spec = {.trainer = {.image = "image"}}};
  if (const auto& coordinator = runtime.object.spec.job_set.spec.coordinator;
      coordinator && coordinator->pod_index > 0) {
    job.spec.trainer.num_nodes = std::min(coordinator->pod_index, api::kMaxWorkers - 2) + 2;
  }
  const auto workload = render::ResolveWorkload(job, runtime.object, catalogue);
  if (workload) return {};
  std::string located = runtime.source.Locate(workload.error().error);
  // The API server takes such a runtime, and only a job that uses it is held up.
  if (!workload.error().unsupported) return Error(std::move(located));
  warnings.push_back(std::move(located));
  return {};
}

class Renderer {
 public:
  Renderer(const Manifests& manifests, const RenderOptions& options, const devices::Catalogue& catalogue)
      : manifests_(manifests), options_(options), catalogue_(catalogue), cache_(catalogue) {
    for (const api::Node& node : manifests.nodes) cache_.SetNode(node);
    for (const auto& [node, slices] : manifests.slices)
      cache_.SetInventory(node, std::make_shared<const devices::Inventory>(devices::Inventory::Of(slices)));
  }

  Result<Rendered> Run() && {
    for (const Sourced<api::Runtime>& runtime : manifests_.runtimes) {
      if (const auto checked = CheckAlone(runtime, catalogue_, rendered_.warnings); !checked)
        return Error(checked.error());
    }
    if (manifests_.HasSharingRules()) {
      rendered_.warnings.emplace_back(
          "pools and reservations are passed over; check them with `kubectl apply --dry-run=server`");
    }
    for (const Sourced<api::TrainJob>& job : manifests_.jobs) {
      if (auto added = Add(job); !added) return Error(added.error());
    }
    if (options_.json) {
      rendered_.output += rendered_.output.empty() ? "]" : "\n  ]";
      rendered_.output.insert(0, "{\n  \"apiVersion\": \"v1\",\n  \"items\": [");
      rendered_.output += ",\n  \"kind\": \"List\"\n}\n";
    }
    return std::move(rendered_);
  }

 private:
  Result<void> Add(const Sourced<api::TrainJob>& sourced) {
    const auto& [job, source] = sourced;
    if (const auto error = render::CheckJob(job)) return Error(source.Locate(*error));
    if (api::NamesThirdManager(job.spec)) {
      rendered_.warnings.push_back(
          source.Locate({"spec.managedBy", "names another controller, so Shunter would leave this job alone"}));
    }
    const Sourced<api::Runtime>* runtime = FindRuntime(manifests_, job);
    if (runtime == nullptr) runtime = FindRuntime(BuiltInRuntimes(), job);
    if (runtime == nullptr) {
      return Error(
          source.Locate({"spec.runtimeRef.name", fmt::format("no file defines the {} \"{}\"; add it with -f",
                                                             job.spec.runtime_ref.kind, job.spec.runtime_ref.name)}));
    }
    auto workload = render::ResolveWorkload(job, runtime->object, catalogue_, options_.agent_image);
    if (!workload)
      return Error((workload.error().in_runtime ? runtime->source : source).Locate(workload.error().error));
    render::ReadResourceClaims(manifests_.related.ClaimsIn(job.meta.ns), *workload);
    if (const std::string& name = workload->resource_claims.missing_template; !name.empty())
      rendered_.warnings.push_back(
          source.Locate({"", fmt::format("no file defines the ResourceClaimTemplate \"{}\", so its GPUs are not "
                                         "counted; add it and its DeviceClass with -f",
                                         name)}));
    const int listed = workload->choices.back().position + 1;
    if (options_.choice >= listed) {
      return Error(source.Locate({"", fmt::format("--choice {} is past its {}, which count from 0", options_.choice,
                                                  Plural(listed, "choice"))}));
    }
    // A later choice may name a model that the catalogue lacks and the real cluster has, so that only earns a warning.
    for (const render::Choice& choice : workload->choices) {
      const auto& request = choice.devices;
      if (!request || !request->lookalikes || !placement::NodeGroupsFor(cache_, {.devices = request}).empty()) continue;
      std::string located = LocateChoice(sourced, runtime->source, choice.position, DescribeUnknown(*request));
      if (choice.position == options_.choice) return Error(std::move(located));
      rendered_.warnings.push_back(std::move(located));
    }
    if (AddGang(lifecycle::BlueprintFor(std::move(*workload)), source)) return {};
    return Error(
        source.Locate({"", fmt::format("with its pods the output would pass {} MiB; render fewer jobs or workers",
                                       kMaxOutputBytes >> 20U)}));
  }

  // False if the output would be too large.
  bool AddGang(const lifecycle::Blueprint& blueprint, const Source& source) {
    const render::Workload& workload = blueprint.workload;
    const auto warn = [&](std::string_view text) {
      rendered_.warnings.push_back(fmt::format("{}: {}", source.subject, OneLine(text)));
    };
    placement::Demand demand = blueprint.demand;
    std::erase_if(demand.options, [&](const placement::Option& option) {
      const render::Choice& choice = workload.choices[static_cast<size_t>(option.choice)];
      return choice.position != options_.choice || choice.borrowed > 0;
    });
    // The files hold no pools, so the job's list of them narrows nothing.
    for (placement::Option& option : demand.options) option.pools.clear();
    placement::Verdict verdict;
    if (!manifests_.nodes.empty()) verdict = placement::Place({.cache = cache_}, demand);
    const placement::Option& option = verdict.plan ? OptionOf(demand, verdict.plan->choice) : demand.options.front();
    const render::Choice& choice = workload.choices[static_cast<size_t>(option.choice)];
    for (const std::string& warning : render::WarningsFor(workload, choice)) warn(warning);
    for (const std::string& field : workload.ignored_fields) warn("ignoring " + field);
    if (!manifests_.nodes.empty() && !verdict.plan) {
      warn("the gang does not fit the given nodes, so its pods are not pinned. " + verdict.Summary());
    }

    EmitObjects(workload, choice);
    const render::Layout layout(workload, choice.num_nodes);
    // Steps run before a choice is made.
    if (!EmitUnplanned(workload, workload.choices.front(), layout, render::Part::kStep)) return false;
    std::optional<lifecycle::SeatPlan> seats;
    if (const auto& plan = verdict.plan)
      seats.emplace(cache_, option, plan->flavor, plan->nodes, choice.FirstTier(), blueprint.pinnable);
    render::Seat unplanned{.tier = choice.FirstTier(), .together_by = option.together_by};
    if (choice.devices) unplanned.access = UnplannedAccess(*choice.devices);
    std::vector<render::Seat> seated;
    const bool imex = verdict.plan && lifecycle::SuitsComputeDomain(blueprint, *verdict.plan, cache_);
    for (; unplanned.pod.rank < choice.num_nodes; ++unplanned.pod.rank)
      seated.emplace_back(seats ? seats->SeatOf(unplanned.pod.rank) : unplanned).imex = imex;
    for (const lifecycle::MountedObject& source_of_claims : lifecycle::ClaimSourcesOf(workload, choice, seated))
      Emit(source_of_claims.manifest);
    const auto worker = [&](size_t rank) { return render::RenderWorker(workload, choice, seated[rank]); };
    return EmitPods(static_cast<size_t>(choice.num_nodes), worker) &&
           EmitUnplanned(workload, choice, layout, render::Part::kCompanion);
  }

  bool EmitUnplanned(const render::Workload& workload, const render::Choice& choice, const render::Layout& layout,
                     render::Part part) {
    for (size_t role = 0; role < workload.roles.size(); ++role) {
      if (workload.roles[role].part != part) continue;
      const render::Layout::Pods pods = layout.PodsOf(role);
      const auto pod = [&](size_t index) {
        return render::RenderWorker(workload, choice, {pods[static_cast<int>(index)]});
      };
      if (!EmitPods(pods.size(), pod)) return false;
    }
    return true;
  }

  // The pods are alike, but for a launcher in front, so the second already tells whether they all have room.
  bool EmitPods(size_t count, const std::function<api::Pod(size_t)>& pod_of) {
    const std::string& output = rendered_.output;
    for (size_t index = 0; index < count; ++index) {
      const size_t before = output.size();
      Emit(api::Encode(pod_of(index)));
      const size_t to_come = index == 0 ? 0 : count - 1 - index;
      if (output.size() + ((output.size() - before) * to_come) > kMaxOutputBytes) return false;
    }
    return true;
  }

  void EmitObjects(const render::Workload& workload, const render::Choice& choice) {
    Emit(api::Encode(render::RenderService(workload)));
    for (const render::OwnClaim& claim : workload.claims) Emit(api::Encode(render::RenderClaim(workload, claim)));
    const std::string stand_in = "(the operator makes a new key for each job)";
    if (std::ranges::any_of(workload.roles, &render::Role::has_agent))
      Emit(api::Encode(render::RenderAgentSecret(workload.job, stand_in)));
    if (workload.framework != render::Framework::kMpi) return;
    Emit(api::Encode(render::RenderSshSecret(workload, stand_in, stand_in)));
    Emit(api::Encode(render::RenderHostfile(workload, choice)));
  }

  // As the first given node with such devices would be reached, else by the vendor's usual labels.
  devices::Access UnplannedAccess(const devices::DeviceRequest& request) const {
    for (const auto& [name, info] : cache_.nodes()) {
      for (const devices::Offer& offer : info->offers) {
        const bool has_shape = request.topology.empty() || request.topology == offer.topology;
        if (IsRequested(request, offer) && HasMemory(request, offer) && HasCuda(request, offer) && has_shape)
          return AccessTo(request, offer);
      }
    }
    return AssumedAccess(request, catalogue_);
  }

  std::string DescribeUnknown(const devices::DeviceRequest& request) const {
    if (!manifests_.nodes.empty())
      return request.name + ": " + placement::AbsentDevices::Of(request, cache_.flavor_infos()).Describe();
    const auto& likely = *request.lookalikes;
    return fmt::format("the catalogue has no \"{}\"; {}for a model that it lacks, add a Node that has one with -f",
                       request.name, likely.empty() ? "" : fmt::format("did you mean {}? Or, ", Join(likely, " or ")));
  }

  void Emit(const std::string& text) {
    const nlohmann::json object = kube::ParseJson(text).value();
    std::string& output = rendered_.output;
    if (!output.empty()) output += options_.json ? "," : "---\n";
    if (!options_.json) {
      output += yaml::Write(object);
      return;
    }
    // As text at once, since the trees of a large gang would take ten times the memory.
    const std::string item = object.dump(2);
    for (const std::string_view line : Split(item, '\n')) output.append("\n    ").append(line);
  }

  const Manifests& manifests_;
  const RenderOptions& options_;
  const devices::Catalogue& catalogue_;
  placement::ClusterCache cache_;
  Rendered rendered_;
};

}  // namespace

Result<Rendered> RenderFiles(const std::vector<InputFile>& files, const RenderOptions& options,
                             const devices::Catalogue& catalogue) {
  const auto manifests = ParseManifests(files, options.default_namespace);
  if (!manifests) return Error(manifests.error());
  if (manifests->jobs.empty() && manifests->runtimes.empty() && !manifests->HasSharingRules())
    return Error("the files hold no TrainJob and no runtime");
  return Renderer(*manifests, options, catalogue).Run();
}

}  // namespace shunter::cli
