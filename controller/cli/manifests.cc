#include "cli/manifests.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "api/codec.h"
#include "api/pool.h"
#include "base/text.h"
#include "kube/json.h"

namespace shunter::cli {
namespace {

template <typename T>
Result<void> Add(T object, Source source, std::vector<Sourced<T>>& objects) {
  for (const Sourced<T>& earlier : objects) {
    if (earlier.object.meta.Key() != object.meta.Key()) continue;
    return Error(source.Locate({"metadata.name", fmt::format("is also defined in {}; keep one", earlier.source.file)}));
  }
  objects.push_back({std::move(object), std::move(source)});
  return {};
}

Result<void> AddObject(const nlohmann::json& object, Source source, const std::string& default_namespace,
                       Manifests& manifests) {
  const std::string_view kind = kube::TextMember(object, "kind");
  const std::string_view version = kube::TextMember(object, "apiVersion");
  if (kind.empty()) return Error(source.Locate({"kind", "is missing, so this is not a Kubernetes object"}));
  source.subject = OneLine(fmt::format("{} {}", kind, kube::TextMember(kube::Member(object, "metadata"), "name")));
  if (kind == "Node") manifests.nodes.push_back(api::DecodeNode(object));
  if (kind == api::kPoolKind || kind == api::kReservationKind) manifests.has_pools = true;

  const bool ours = kind == api::kTrainJobKind || kind == api::kRuntimeKind || kind == api::kClusterRuntimeKind;
  if (!ours && version.starts_with(api::kTrainerGroup)) {
    return Error(source.Locate({"kind", "must be TrainJob, TrainingRuntime or ClusterTrainingRuntime"}));
  }
  if (!ours) return {};
  if (version != api::kTrainerApiVersion)
    return Error(source.Locate({"apiVersion", fmt::format("must be {}", api::kTrainerApiVersion)}));

  if (kind == api::kTrainJobKind) {
    api::TrainJob job = api::DecodeTrainJob(object);
    if (job.meta.ns.empty()) job.meta.ns = default_namespace;
    return Add(std::move(job), std::move(source), manifests.jobs);
  }
  api::Runtime runtime = api::DecodeRuntime(object);
  if (runtime.meta.ns.empty()) runtime.meta.ns = default_namespace;
  if (kind == api::kClusterRuntimeKind) runtime.meta.ns.clear();
  return Add(std::move(runtime), std::move(source), manifests.runtimes);
}

Result<void> AddDocument(Source source, const std::string& default_namespace, Manifests& manifests) {
  const nlohmann::json& value = source.document.value();
  if (!kube::TextMember(value, "kind").ends_with("List")) return AddObject(value, source, default_namespace, manifests);
  for (size_t index = 0; const nlohmann::json& item : kube::Member(value, "items")) {
    source.path = fmt::format("items[{}].", index++);
    if (auto added = AddObject(item, source, default_namespace, manifests); !added) return added;
  }
  return {};
}

}  // namespace

std::string Source::Locate(const api::FieldError& error) const {
  return fmt::format("{}: line {}: {}{}", file, document.LineOf(path + error.path),
                     subject.empty() ? "" : subject + ": ", OneLine(error.ToString()));
}

Result<Manifests> ParseManifests(const std::vector<InputFile>& files, const std::string& default_namespace) {
  Manifests manifests;
  for (const auto& [name, text] : files) {
    const auto documents = yaml::ReadDocuments(text);
    if (!documents) return Error(fmt::format("{}: {}", name, documents.error()));
    for (const yaml::Document& document : *documents) {
      if (auto added = AddDocument({name, document}, default_namespace, manifests); !added) return Error(added.error());
    }
  }
  return manifests;
}

}  // namespace shunter::cli
