#pragma once

#include <functional>
#include <string>
#include <vector>

#include "api/cluster.h"
#include "api/pool.h"
#include "api/runtime.h"
#include "api/team.h"
#include "api/train_job.h"
#include "base/result.h"
#include "cli/files.h"
#include "lifecycle/spec/demand.h"
#include "yaml/yaml.h"

namespace shunter::cli {

// Where an object was written.
struct Source {
  std::string file;
  yaml::Document document;
  std::string path;     // Of the object within the document, ending in a dot; empty unless it is an item of a list.
  std::string subject;  // Such as "TrainJob llama".
  std::string kind;
  std::string version;

  // "job.yaml: line 12: TrainJob llama: spec.trainer.numNodes: ..."
  std::string Locate(const api::FieldError& error) const;
};

template <typename T>
struct Sourced {
  T object;
  Source source;
};

struct Manifests {
  std::vector<Sourced<api::TrainJob>> jobs;
  std::vector<Sourced<api::Runtime>> runtimes;
  std::vector<api::Node> nodes;
  std::map<std::string, std::vector<devices::SlicePtr>> slices;  // By node.
  lifecycle::RelatedObjects related;
  std::vector<Sourced<api::AcceleratorPool>> pools;
  std::vector<Sourced<api::AcceleratorReservation>> reservations;

  std::vector<Sourced<api::Team>> teams;

  bool HasSharingRules() const { return !pools.empty() || !reservations.empty() || !teams.empty(); }
};

using ObjectVisitor = std::function<Result<void>(const nlohmann::json& object, const Source& source)>;

// Also the items of lists. It stops at the first error.
Result<void> ForEachObject(const std::vector<InputFile>& files, const ObjectVisitor& visit);

// As YAML documents, or as JSON: a List, unless there is just one.
std::string FormatObjects(const std::vector<nlohmann::json>& objects, bool json);

// The chart's.
const Manifests& BuiltInRuntimes();

// Objects of other kinds are passed over. Namespaced ones that name no namespace get `default_namespace`.
Result<Manifests> ParseManifests(const std::vector<InputFile>& files, const std::string& default_namespace);

}  // namespace shunter::cli
