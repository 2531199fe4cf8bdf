#include "support/api.h"

#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "kube/json.h"
#include "support/wait.h"
#include "yaml/yaml.h"

namespace shunter::test {
namespace {

kube::Query Strict() { return {{"fieldValidation", "Strict"}}; }

bool IsCustom(const kube::Resource& resource) {
  return resource.group.contains('.') && !resource.group.ends_with(".k8s.io");
}

Value Body(const kube::Response& response) {
  Require(response);
  Result<nlohmann::json> json = kube::ParseObject(response.body);
  if (!json) Fail(json.error());
  return Value(std::move(*json));
}

void RequireGone(const kube::Response& response) {
  if (!response.IsNotFound()) Require(response);
}

}  // namespace

std::vector<Value> ParseYaml(const std::string& text) {
  const auto documents = yaml::ReadDocuments(text);
  if (!documents) Fail(documents.error() + ", in:\n" + text);
  std::vector<Value> values;
  for (const yaml::Document& document : *documents) values.emplace_back(document.value());
  return values;
}

void Require(const kube::Response& response) {
  if (!response.ok()) Fail("the API server answered " + std::to_string(response.code) + ": " + response.message);
}

kube::Response Api::Apply(const Value& object, const std::string& ns) {
  const std::string kind = object["kind"].text();
  const std::string name = object["metadata.name"].text();
  const std::string home = object["metadata.namespace"].exists() ? object["metadata.namespace"].text() : ns;
  kube::Response response =
      client_.Call({.method = "POST", .path = PathOf(kind, home), .query = Strict(), .body = object.text()});
  if (response.IsAlreadyExists()) return Patch(kind, home, name, object.text());
  if (response.ok() && !Resolve(kind).namespaced) {
    created_paths_.push_back(PathOf(kind, "", Body(response)["metadata.name"].text()));
  }
  return response;
}

Value Api::Get(const std::string& kind, const std::string& ns, const std::string& name) {
  return Read(PathOf(kind, ns, name));
}

std::vector<Value> Api::List(const std::string& kind, const std::string& ns, const kube::Selector& selector) {
  const Kind found = Resolve(kind);
  std::vector<Value> objects;
  const auto keep = [&](const nlohmann::json& object) { objects.emplace_back(object); };
  RequireGone(client_.List(found.resource, found.namespaced ? ns : "", selector, keep).response);
  return objects;
}

kube::Response Api::Patch(const std::string& kind, const std::string& ns, const std::string& name,
                          const std::string& yaml, const char* type) {
  return client_.Call({.method = "PATCH",
                       .path = PathOf(kind, ns, name),
                       .query = Strict(),
                       .body = ParseYaml(yaml).at(0).text(),
                       .content_type = type});
}

void Api::Delete(const std::string& kind, const std::string& ns, const std::string& name, const kube::Query& options) {
  if (name.empty()) Fail("deleting a " + kind + " needs a name");
  RequireGone(client_.Call({.method = "DELETE", .path = PathOf(kind, ns, name), .query = options}));
}

void Api::Clear() {
  std::vector<std::string> kinds;
  for (const auto& [name, kind] : kinds_) {
    if (IsCustom(kind.resource)) kinds.push_back(name);
  }
  kinds.insert(kinds.end(), {"Pod", "Node"});
  for (const std::string& kind : kinds) Eventually([&] { return DeleteAll(kind); });
  for (const std::string& path : std::exchange(created_paths_, {})) {
    const kube::Response response = client_.Call({.method = "DELETE", .path = path});
    // A namespace that is already terminating answers with a conflict.
    if (!response.IsConflict()) RequireGone(response);
  }
}

bool Api::DeleteAll(const std::string& kind) {
  std::set<std::string> collections;
  for (const Value& object : List(kind, "")) {
    const std::string ns = object["metadata.namespace"].text();
    collections.insert(PathOf(kind, ns));
    if (!object["metadata.finalizers"].exists()) continue;
    RequireGone(Patch(kind, ns, object["metadata.name"].text(), "metadata: {finalizers: null}"));
  }
  for (const std::string& path : collections) {
    RequireGone(client_.Call({.method = "DELETE", .path = path, .query = {{"gracePeriodSeconds", "0"}}}));
  }
  return collections.empty();
}

Value Api::Read(const std::string& path) {
  const kube::Response response = client_.Call({.path = path});
  return response.IsNotFound() ? Value() : Body(response);
}

// The core group comes first, so that "Event" is its kind.
void Api::Discover() {
  std::vector<kube::Resource> groups = {{.version = "v1"}};
  for (const Value& group : Read("/apis")["groups"].items()) {
    groups.push_back({.group = group["name"].text(), .version = group["preferredVersion.version"].text()});
  }
  for (kube::Resource& resource : groups) {
    const std::string path = (resource.group.empty() ? "/api/" : "/apis/" + resource.group + "/") + resource.version;
    for (const Value& served : Read(path)["resources"].items()) {
      resource.plural = served["name"].text();
      if (resource.plural.contains('/')) continue;
      kinds_.try_emplace(served["kind"].text(), Kind{resource, served["namespaced"].text() == "true"});
    }
  }
}

Api::Kind Api::Resolve(const std::string& kind) {
  if (!kinds_.contains(kind)) Discover();
  if (!kinds_.contains(kind)) Fail("the cluster serves no kind \"" + kind + "\"");
  return kinds_.at(kind);
}

std::string Api::PathOf(const std::string& kind, const std::string& ns, const std::string& name) {
  const Kind found = Resolve(kind);
  return found.resource.CollectionPath(found.namespaced ? ns : "") + (name.empty() ? "" : "/" + name);
}

}  // namespace shunter::test
