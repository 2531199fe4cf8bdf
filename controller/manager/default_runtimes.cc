#include "manager/default_runtimes.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "api/codec/codec.h"
#include "api/codec/mappings.h"
#include "kube/json.h"
#include "log/log.h"
#include "manager/api_resources.h"
#include "manager/calls/requests.h"
#include "manager/preflight.h"

namespace shunter::manager {
namespace {

// Replicas start together, and a new CRD takes a moment to be served.
constexpr int kTries = 20;
constexpr Duration kPause{500};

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

}  // namespace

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

}  // namespace shunter::manager
