#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>

#include "engine/commands.h"
#include "kube/request.h"

// The operator's calls, and what their failures mean.
namespace shunter::manager {

// A misspelt field is refused by name, where the server would otherwise drop it.
kube::Request CreateRequest(const kube::Resource& resource, const std::string& ns, std::string body);
kube::Request RequestFor(const engine::CheckPod& check);
engine::PodCheck ResultOf(const engine::CheckPod& check, const kube::Response& response);
kube::Request GetRequest(const kube::Resource& resource, const std::string& ns, const std::string& name);
kube::Request ListRequest(const kube::Resource& resource, const std::string& ns, const kube::Selector& selector);
// Nothing unless the reply to such a request holds the list.
std::optional<nlohmann::json> ListIn(const kube::Response& response);
// For the end of the log of a worker that has exited.
kube::Request LogRequest(const api::Worker& worker);
// It fails if the Service has changed since it was seen.
kube::Request AdoptServiceRequest(const api::JobService& service, const api::ObjectMeta& job);
kube::Request StatusRequest(const api::ObjectMeta& job, const api::TrainJobStatus& status);

struct DeleteTarget {
  std::string ns;
  std::string name;
  std::string uid;
  std::string resource_version;  // When set, the object must not have changed.
  std::optional<Seconds> grace_period;
};
kube::Request DeleteRequest(const kube::Resource& resource, const DeleteTarget& target);

// Makes the kubelet stop the pod's remaining containers, and leaves the pod with its logs.
kube::Request ExpediteDeadlineRequest(const api::Worker& worker);
// Tells the agent, by way of the kubelet, to end with its trainer unless an operator is connected.
kube::Request DetachAgentRequest(const api::Worker& worker);

lifecycle::CreateRefusal NameTaken(std::string_view kind, std::string_view name);

// Nothing if the same create may succeed when sent again. `object` is such as "pod llama-node-0-0-x7k2p".
std::optional<lifecycle::CreateRefusal> RefusalIn(const kube::Response& response, std::string_view object);
std::optional<lifecycle::CreateRefusal> RefusalOfWorker(const kube::Response& response, const api::TrainJob& job);

}  // namespace shunter::manager
