#include "cli/manifests.h"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "api/codec/codec.h"
#include "api/pool.h"
#include "base/text.h"
#include "kube/json.h"

namespace shunter::cli {
namespace {

constexpr std::string_view kChartRuntimes =
#include "runtimes.yaml.inc"
    ;

// Of jobs, and of runtimes. A List could hold far more than a file may have documents.
constexpr size_t kMaxObjects = yaml::kMaxDocuments;

template <typename T>
Result<void> Add(T object, Source source, std::vector<Sourced<T>>& objects) {
  if (object.meta.name.empty()) return Error(source.Locate({"metadata.name", "is missing"}));
  if (objects.size() == kMaxObjects) {
    return Error(source.Locate({"", fmt::format("the files hold more than {} of its kind", kMaxObjects)}));
  }
  for (const Sourced<T>& earlier : objects) {
    if (earlier.object.meta.name != object.meta.name || earlier.object.meta.ns != object.meta.ns) continue;
    return Error(source.Locate({"metadata.name", fmt::format("is also defined in {}; keep one", earlier.source.file)}));
  }
  objects.push_back({std::move(object), std::move(source)});
  return {};
}

// As the API server makes one, with a number in place of its five random characters.
std::string GeneratedName(const nlohmann::json& object, size_t number) {
  constexpr size_t kMaxPrefix = 58;
  const std::string_view prefix = kube::TextMember(kube::Member(object, "metadata"), "generateName");
  return prefix.empty() ? "" : fmt::format("{}{:05}", Head(prefix, kMaxPrefix), number);
}

// The items of a list such as a NodeList may leave their kind and version to the list.
std::string_view TypeOf(const nlohmann::json& object, const Source& source, std::string_view key) {
  const std::string_view own = kube::TextMember(object, key);
  if (!own.empty() || source.path.empty()) return own;
  const std::string_view lists = kube::TextMember(source.document.value(), key);
  return lists.substr(0, lists.rfind("List"));
}

// The CRDs type a quantity as an integer or text. A pod template is untyped, and takes any number.
std::optional<api::FieldError> FindBareFraction(const nlohmann::json& value, const std::string& path) {
  if (value.is_number_float() && value.get<double>() != std::trunc(value.get<double>())) {
    return api::FieldError{path,
                           fmt::format("the API server takes a fraction only as text; write \"{}\"", value.dump())};
  }
  if (!value.is_structured()) return std::nullopt;
  for (const auto& part : value.items()) {
    const std::string inner = path + (value.is_array() ? "[" + part.key() + "]" : "." + part.key());
    if (auto fraction = FindBareFraction(part.value(), inner)) return fraction;
  }
  return std::nullopt;
}

Result<void> CheckQuantities(const nlohmann::json& object, const Source& source) {
  const nlohmann::json& spec = kube::Member(object, "spec");
  auto fraction = FindBareFraction(kube::Member(kube::Member(spec, "trainer"), "resourcesPerNode"),
                                   "spec.trainer.resourcesPerNode");
  if (!fraction)
    fraction =
        FindBareFraction(kube::Member(kube::Member(spec, "placement"), "accelerators"), "spec.placement.accelerators");
  if (fraction) return Error(source.Locate(*fraction));
  return {};
}

Result<void> AddObject(const nlohmann::json& object, Source source, const std::string& default_namespace,
                       Manifests& manifests) {
  const std::string kind = source.kind;
  const std::string version = source.version;
  if (kind == "Node") manifests.nodes.push_back(api::DecodeNode(object));
  if (auto slice = kind == "ResourceSlice" ? api::DecodeResourceSlice(object) : std::nullopt)
    manifests.slices[slice->node].push_back(std::make_shared<const api::ResourceSlice>(*slice));
  if (kind == "DeviceClass")
    manifests.related.device_classes[api::DecodeMeta(object).name] = api::DecodeDeviceClass(object);
  if (const api::ObjectMeta meta = api::DecodeMeta(object); kind == "ResourceClaimTemplate")
    manifests.related.claim_templates[api::KeyOf(meta.ns.empty() ? default_namespace : meta.ns, meta.name)] =
        api::DecodeClaimTemplate(object);
  if (kind == api::kTeamKind && version == api::kShunterApiVersion)
    return Add(api::DecodeTeam(object), std::move(source), manifests.teams);
  if (kind == api::kPoolKind) return Add(api::DecodePool(object), std::move(source), manifests.pools);
  if (kind == api::kReservationKind)
    return Add(api::DecodeReservation(object), std::move(source), manifests.reservations);

  const bool ours = kind == api::kTrainJobKind || kind == api::kRuntimeKind || kind == api::kClusterRuntimeKind;
  if (!ours && version.starts_with(api::kTrainerGroup)) {
    return Error(source.Locate(
        {"kind", fmt::format("must be TrainJob, TrainingRuntime or ClusterTrainingRuntime, not \"{}\"", kind)}));
  }
  if (!ours) return {};
  if (version != api::kTrainerApiVersion)
    return Error(source.Locate({"apiVersion", fmt::format("must be {}", api::kTrainerApiVersion)}));

  if (kind == api::kTrainJobKind) {
    api::TrainJob job = api::DecodeTrainJob(object);
    if (job.meta.name.empty()) job.meta.name = GeneratedName(object, manifests.jobs.size());
    if (job.meta.ns.empty()) job.meta.ns = default_namespace;
    if (auto checked = CheckQuantities(object, source); job.errors.empty() && !checked) return checked;
    return Add(std::move(job), std::move(source), manifests.jobs);
  }
  api::Runtime runtime = api::DecodeRuntime(object);
  if (runtime.meta.ns.empty()) runtime.meta.ns = default_namespace;
  if (kind == api::kClusterRuntimeKind) runtime.meta.ns.clear();
  if (auto checked = CheckQuantities(object, source); runtime.errors.empty() && !checked) return checked;
  return Add(std::move(runtime), std::move(source), manifests.runtimes);
}

Result<void> VisitObject(const nlohmann::json& object, Source source, const ObjectVisitor& visit) {
  source.kind = TypeOf(object, source, "kind");
  source.version = TypeOf(object, source, "apiVersion");
  if (source.kind.empty()) return Error(source.Locate({"kind", "is missing, so this is not a Kubernetes object"}));
  source.subject =
      OneLine(fmt::format("{} {}", source.kind, kube::TextMember(kube::Member(object, "metadata"), "name")));
  return visit(object, source);
}

Result<void> VisitDocument(Source source, const ObjectVisitor& visit) {
  const nlohmann::json& value = source.document.value();
  if (!kube::TextMember(value, "kind").ends_with("List")) return VisitObject(value, source, visit);
  for (size_t index = 0; const nlohmann::json& item : kube::Member(value, "items")) {
    source.path = fmt::format("items[{}].", index++);
    if (auto visited = VisitObject(item, source, visit); !visited) return visited;
  }
  return {};
}

}  // namespace

std::string Source::Locate(const api::FieldError& error) const {
  return fmt::format("{}: line {}: {}{}", file, document.LineOf(path + error.path),
                     subject.empty() ? "" : subject + ": ", OneLine(error.ToString()));
}

Result<void> ForEachObject(const std::vector<InputFile>& files, const ObjectVisitor& visit) {
  for (const auto& [name, text] : files) {
    const auto documents = yaml::ReadDocuments(text);
    if (!documents) return Error(fmt::format("{}: {}", name, documents.error()));
    for (const yaml::Document& document : *documents) {
      if (auto visited = VisitDocument({name, document}, visit); !visited) return visited;
    }
  }
  return {};
}

Result<Manifests> ParseManifests(const std::vector<InputFile>& files, const std::string& default_namespace) {
  Manifests manifests;
  const auto read = ForEachObject(files, [&](const nlohmann::json& object, const Source& source) {
    return AddObject(object, source, default_namespace, manifests);
  });
  if (!read) return Error(read.error());
  return manifests;
}

std::string FormatObjects(const std::vector<nlohmann::json>& objects, bool json) {
  if (json)
    return (objects.size() == 1 ? objects[0]
                                : nlohmann::json{{"apiVersion", "v1"}, {"kind", "List"}, {"items", objects}})
               .dump(2) +
           "\n";
  std::vector<std::string> documents;
  std::ranges::transform(objects, std::back_inserter(documents), yaml::Write);
  return Join(documents, "---\n");
}

const Manifests& BuiltInRuntimes() {
  static const Manifests kRuntimes =
      ParseManifests({{"the built-in runtime", std::string(kChartRuntimes)}}, "").value();
  return kRuntimes;
}

}  // namespace shunter::cli
