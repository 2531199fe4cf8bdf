#include "manager/preflight.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "kube/json.h"
#include "manager/api_resources.h"

namespace shunter::manager {
namespace {

struct Permission {
  kube::Resource resource;
  std::vector<std::string> verbs;
  std::string subresource;
  std::string ns;
};

std::vector<Permission> Permissions(const std::optional<std::string>& lease_namespace) {
  std::vector<Permission> permissions = {
      {resource::TrainJobs(), {"get", "list", "watch", "delete"}},
      {resource::TrainJobs(), {"update"}, "status"},
      {resource::Pods(), {"get", "list", "watch", "create", "patch", "delete"}},
      {resource::Services(), {"get", "list", "watch", "create"}},
      {resource::ConfigMaps(), {"list", "watch", "create", "delete"}},
      {resource::Events(), {"create", "patch"}},
  };
  for (const kube::Resource& watched :
       {resource::Runtimes(), resource::ClusterRuntimes(), resource::Nodes(), resource::Quotas(), resource::Claims(),
        resource::Volumes(), resource::PriorityClasses()}) {
    permissions.push_back({watched, {"list", "watch"}});
  }
  if (lease_namespace) permissions.push_back({resource::Leases(), {"get", "create", "update"}, "", *lease_namespace});
  return permissions;
}

class Checker {
 public:
  Checker(kube::Client& client, std::stop_token stop) : client_(client), stop_(std::move(stop)) {}

  Result<void> CheckCrds() {
    const kube::Resource jobs = resource::TrainJobs();
    const kube::Response response = Call({.path = fmt::format("/apis/{}/{}", jobs.group, jobs.version)});
    if (!response.ok() && !response.IsNotFound()) return Failed(response);
    const nlohmann::json discovery = kube::ParseJson(response.body).value_or(nlohmann::json());
    std::vector<std::string> missing;
    for (const kube::Resource& needed : {jobs, resource::Runtimes(), resource::ClusterRuntimes()}) {
      const bool served = std::ranges::any_of(kube::Member(discovery, "resources"), [&](const nlohmann::json& listed) {
        return kube::TextMember(listed, "name") == needed.plural;
      });
      if (!served) missing.push_back(needed.Name());
    }
    if (missing.empty()) return {};
    return Error(
        fmt::format("the cluster lacks the CRD for {}; install it with `kubectl apply -f crds/`", Join(missing, ", ")));
  }

  Result<void> CheckPermissions(const std::vector<Permission>& permissions) {
    std::vector<std::string> missing;
    for (const Permission& permission : permissions) {
      std::vector<std::string> denied;
      for (const std::string& verb : permission.verbs) {
        const auto allowed = IsAllowed(permission, verb);
        if (!allowed) return Error(allowed.error());
        if (!*allowed) denied.push_back(verb);
      }
      if (denied.empty()) continue;
      missing.push_back(fmt::format("{} {}{}{}", Join(denied, "/"), permission.resource.Name(),
                                    permission.subresource.empty() ? "" : "/" + permission.subresource,
                                    permission.ns.empty() ? "" : " in " + permission.ns));
    }
    if (missing.empty()) return {};
    return Error(
        fmt::format("missing permission to {}; grant it to the operator's account with RBAC", Join(missing, ", ")));
  }

 private:
  kube::Response Call(const kube::Request& request) {
    for (;;) {
      kube::Response response = client_.Call(request, stop_);
      const bool away = response.IsUnreachable() || response.IsThrottled() || response.code >= 500;
      if (!away || !kube::Sleep(Seconds(1), stop_)) return response;
    }
  }

  static std::unexpected<std::string> Failed(const kube::Response& response) {
    if (response.IsUnauthorized())
      return Error("the API server does not accept the credentials; check the kubeconfig's user");
    return Error(fmt::format("cannot use the API server: {}", response.message));
  }

  Result<bool> IsAllowed(const Permission& permission, const std::string& verb) {
    nlohmann::json review = {{"apiVersion", "authorization.k8s.io/v1"}, {"kind", "SelfSubjectAccessReview"}};
    review["spec"]["resourceAttributes"] = {{"group", permission.resource.group},
                                            {"resource", permission.resource.plural},
                                            {"subresource", permission.subresource},
                                            {"namespace", permission.ns},
                                            {"verb", verb}};
    const kube::Resource reviews{"authorization.k8s.io", "v1", "selfsubjectaccessreviews"};
    const kube::Response response =
        Call({.method = "POST", .path = reviews.CollectionPath(), .body = kube::DumpJson(review)});
    if (!response.ok()) return Failed(response);
    const nlohmann::json answer = kube::ParseJson(response.body).value_or(nlohmann::json());
    return kube::Member(kube::Member(answer, "status"), "allowed") == true;
  }

  kube::Client& client_;
  const std::stop_token stop_;
};

}  // namespace

Result<void> Preflight(kube::Client& client, const std::optional<std::string>& lease_namespace,
                       const std::stop_token& stop) {
  Checker checker(client, stop);
  if (auto crds = checker.CheckCrds(); !crds) return crds;
  return checker.CheckPermissions(Permissions(lease_namespace));
}

}  // namespace shunter::manager
