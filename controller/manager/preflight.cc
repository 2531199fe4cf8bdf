#include "manager/preflight.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "api/codec/codec.h"
#include "api/codec/mappings.h"
#include "base/text.h"
#include "kube/json.h"
#include "log/log.h"
#include "manager/api_resources.h"
#include "manager/calls/requests.h"

namespace shunter::manager {
namespace {

// Replicas start together, and a new CRD takes a moment to be served.
constexpr int kTries = 20;
constexpr Duration kPause{500};

struct Permission {
  kube::Resource resource;
  std::vector<std::string> verbs;
  std::string subresource;
  std::string ns;
  std::string name;
};

// A CRD, and fields that only Shunter's version of it has.
struct Crd {
  kube::Resource resource;
  std::vector<std::string> fields;
};

using resource::Definitions;

std::vector<Crd> Crds() {
  return {{resource::TrainJobs(), {"spec.placement", "spec.recovery", "spec.after", "status.phase", "status.internal"}},
          {resource::Runtimes(), {"spec.placement", "spec.recovery"}},
          {resource::ClusterRuntimes(), {"spec.placement", "spec.recovery"}},
          {resource::Pools(), {"spec.nodeSelector"}},
          {resource::Reservations(), {"spec.count"}},
          {resource::Teams(), {"spec.namespaces"}},
          {resource::Usages(), {"status.asOf"}},
          {resource::NodeFaults(), {"status.faults"}},
          {resource::Reports(), {"status.asOf"}}};
}

std::vector<Permission> Permissions(const Needs& needs) {
  std::vector<Permission> permissions = {
      {resource::TrainJobs(), {"get", "list", "watch", "delete"}},
      {resource::TrainJobs(), {"update"}, "status"},
      {resource::Pods(), {"get", "list", "watch", "create", "patch", "delete"}},
      {resource::Pods(), {"get"}, "log"},
      {resource::Services(), {"get", "list", "watch", "create", "patch"}},
      {resource::ConfigMaps(), {"get", "list", "watch", "create", "delete"}},
      {resource::Secrets(), {"get", "create"}},
      {resource::Claims(), {"create"}},
      {resource::ClaimTemplates(), {"get", "list", "watch", "create"}},
      {resource::ComputeDomains(), {"get", "create", "delete"}},
      {resource::Events(), {"list", "watch", "create", "patch"}},
      {resource::Pools(), {"update"}, "status"},
      {resource::Reservations(), {"update"}, "status"},
      {resource::Teams(), {"update"}, "status"},
      {resource::Usages(), {"list", "watch", "create", "update"}},
      {resource::NodeFaults(), {"list", "watch", "create", "update", "delete"}},
      {resource::Reports(), {"get", "create", "patch"}},
  };
  for (const kube::Resource& watched :
       {resource::Runtimes(), resource::ClusterRuntimes(), resource::Nodes(), resource::Quotas(), resource::Claims(),
        resource::Volumes(), resource::PriorityClasses(), resource::Pools(), resource::Reservations(),
        resource::Teams(), resource::Slices(), resource::ResourceClaims(), resource::DeviceClasses()}) {
    permissions.push_back({watched, {"list", "watch"}});
  }
  for (const Crd& crd : Crds())
    permissions.push_back({.resource = Definitions(), .verbs = {"get"}, .name = crd.resource.Name()});
  permissions.push_back({resource::JobSets(), {"list", "watch"}});
  permissions.push_back({.resource = Definitions(), .verbs = {"list", "watch"}, .name = resource::JobSets().Name()});
  permissions.push_back(
      {.resource = resource::Webhooks(), .verbs = {"list", "watch"}, .name = resource::kTrainerWebhook});
  if (!needs.runtimes.empty()) permissions.push_back({resource::ClusterRuntimes(), {"get", "create", "update"}});
  if (const auto& ns = needs.lease_namespace) {
    permissions.push_back({.resource = resource::Leases(), .verbs = {"create"}, .ns = *ns});
    permissions.push_back({.resource = resource::Leases(), .verbs = {"get", "update"}, .ns = *ns, .name = "shunter"});
  }
  return permissions;
}

// Repeats the call for as long as the API server is away, or until `stop`.
kube::Response CallPatiently(kube::Client& client, const kube::Request& request, const std::stop_token& stop) {
  for (;;) {
    kube::Response response = client.Call(request, stop);
    const bool away = response.IsUnreachable() || response.IsThrottled() ||
                      (response.code >= 500 && !response.message.contains("webhook"));
    if (!away || !kube::Sleep(Seconds(1), stop)) return response;
  }
}

std::unexpected<std::string> Failed(const kube::Response& response) {
  if (response.IsUnauthorized())
    return Error("the API server does not accept the credentials; check the kubeconfig's user");
  return Error(fmt::format("cannot use the API server: {}", response.message));
}

Result<bool> IsAllowed(kube::Client& client, const Permission& permission, const std::string& verb,
                       const std::stop_token& stop) {
  nlohmann::json review = {{"apiVersion", "authorization.k8s.io/v1"}, {"kind", "SelfSubjectAccessReview"}};
  review["spec"]["resourceAttributes"] = {{"group", permission.resource.group},
                                          {"resource", permission.resource.plural},
                                          {"subresource", permission.subresource},
                                          {"namespace", permission.ns},
                                          {"name", permission.name},
                                          {"verb", verb}};
  const kube::Resource reviews{"authorization.k8s.io", "v1", "selfsubjectaccessreviews"};
  const kube::Response response =
      CallPatiently(client, {.method = "POST", .path = reviews.CollectionPath(), .body = kube::DumpJson(review)}, stop);
  if (!response.ok()) return Failed(response);
  const nlohmann::json answer = kube::ParseJson(response.body).value_or(nlohmann::json());
  return kube::Member(kube::Member(answer, "status"), "allowed") == true;
}

Result<void> CheckPermissions(kube::Client& client, const Needs& needs, const std::stop_token& stop) {
  std::vector<std::string> missing;
  for (const Permission& permission : Permissions(needs)) {
    std::vector<std::string> denied;
    for (const std::string& verb : permission.verbs) {
      const auto allowed = IsAllowed(client, permission, verb, stop);
      if (!allowed) return Error(allowed.error());
      if (!*allowed) denied.push_back(verb);
    }
    if (denied.empty()) continue;
    std::string text = fmt::format("{} {}", Join(denied, "/"), permission.resource.Name());
    if (!permission.subresource.empty()) text += "/" + permission.subresource;
    if (!permission.ns.empty()) text += " in " + permission.ns;
    if (std::ranges::find(missing, text) == missing.end()) missing.push_back(std::move(text));
  }
  if (missing.empty()) return {};
  return Error(
      fmt::format("missing permission to {}; grant it to the operator's account with RBAC", Join(missing, ", ")));
}

bool HasField(const nlohmann::json& definition, std::string_view version_name, std::string_view path) {
  return std::ranges::any_of(
      kube::Member(kube::Member(definition, "spec"), "versions"), [&](const nlohmann::json& version) {
        const nlohmann::json* schema = &kube::Member(kube::Member(version, "schema"), "openAPIV3Schema");
        for (const std::string_view key : Split(path, '.'))
          schema = &kube::Member(kube::Member(*schema, "properties"), key);
        return kube::TextMember(version, "name") == version_name && schema->is_object();
      });
}

Result<void> CheckCrd(kube::Client& client, const Crd& crd, const std::stop_token& stop) {
  const std::string name = crd.resource.Name();
  const kube::Response response = CallPatiently(client, {.path = Definitions().ObjectPath("", name)}, stop);
  if (response.IsNotFound()) {
    return Error(
        fmt::format("the cluster lacks the CRD {}; install it with the chart, or with `kubectl apply -f crds/`", name));
  }
  if (!response.ok()) return Failed(response);
  const nlohmann::json definition = kube::ParseObject(response.body).value_or(nlohmann::json());
  for (const std::string& field : crd.fields) {
    if (HasField(definition, crd.resource.version, field)) continue;
    return Error(fmt::format(
        "the CRD {} lacks {}, so it is Kubeflow Trainer's or out of date; replace "
        "the CRDs with `kubectl apply --server-side --force-conflicts -f crds/`, which keeps every stored object. "
        "If Trainer's controller runs, read docs/kubeflow.md first",
        name, field));
  }
  return {};
}

// `meta` is that of the object in the cluster, or holds only the name.
std::string BodyOf(const api::Runtime& wanted, api::ObjectMeta meta) {
  for (const auto& [key, value] : wanted.meta.labels) meta.labels[key] = value;
  for (const auto& [key, value] : wanted.meta.annotations) meta.annotations[key] = value;
  meta.labels[std::string(api::kManagedByLabel)] = api::kManager;
  return api::Write(api::Envelope<api::Opaque, api::Skipped>{
      std::string(api::kTrainerApiVersion), std::string(api::kClusterRuntimeKind), std::move(meta), wanted.frozen});
}

kube::Response TryInstall(kube::Client& client, const api::Runtime& wanted, const std::stop_token& stop) {
  const kube::Resource runtimes = resource::ClusterRuntimes();
  const std::string& name = wanted.meta.name;
  kube::Response found = CallPatiently(client, GetRequest(runtimes, "", name), stop);
  if (found.IsNotFound())
    return CallPatiently(client, CreateRequest(runtimes, "", BodyOf(wanted, {.name = name})), stop);
  if (!found.ok()) return found;

  const api::ObjectMeta meta = api::DecodeMeta(kube::ParseObject(found.body).value_or(nlohmann::json()));
  if (api::ValueOf(meta.labels, api::kManagedByLabel) != api::kManager) {
    log::Info("keeping a runtime that Shunter did not create", {{"runtime", name}});
    return found;
  }
  // The server stores nothing when nothing changes.
  return CallPatiently(client, {.method = "PUT", .path = runtimes.ObjectPath("", name), .body = BodyOf(wanted, meta)},
                       stop);
}

Result<void> InstallRuntimes(kube::Client& client, const std::vector<api::Runtime>& runtimes,
                             const std::stop_token& stop) {
  for (const api::Runtime& runtime : runtimes) {
    kube::Response response = TryInstall(client, runtime, stop);
    for (int tries = 1; tries < kTries && (response.code == 409 || response.IsNotFound()) && kube::Sleep(kPause, stop);
         ++tries) {
      response = TryInstall(client, runtime, stop);
    }
    // Kubeflow Trainer's webhook outlasts its controller, and running jobs must not go unwatched for that.
    if (!response.ok() && response.message.contains("webhook")) {
      log::Warn("a webhook refuses a configured runtime; remove or mend it, and restart the operator",
                {{"runtime", runtime.meta.name}, {"error", response.message}});
      continue;
    }
    if (!response.ok())
      return Error(fmt::format("cannot install the configured runtime {}: {}", runtime.meta.name, response.message));
  }
  return {};
}

}  // namespace

Result<void> Preflight(kube::Client& client, const Needs& needs, const std::stop_token& stop) {
  if (auto permitted = CheckPermissions(client, needs, stop); !permitted) return permitted;
  for (const Crd& crd : Crds()) {
    if (auto current = CheckCrd(client, crd, stop); !current) return current;
  }
  return InstallRuntimes(client, needs.runtimes, stop);
}

}  // namespace shunter::manager
