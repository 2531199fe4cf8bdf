#pragma once

#include <string>
#include <string_view>

#include "api/pod_id.h"
#include "render/workload.h"

// The names and labels of a job's objects, as JobSet and the Job controller would have given them.
namespace shunter::render {

inline constexpr std::string_view kJobKeyLabel = "jobset.sigs.k8s.io/job-key";

// "<job>-<role>-<replica>-<index>". A job name that would make a pod's name too long is cut, and gains a hash.
std::string HostName(const Workload& workload, int num_nodes, api::PodId pod);

// The host name under the Service.
std::string HostAddress(const Workload& workload, int num_nodes, int rank);

// The host name and five characters. The same arguments always give the same name, so a repeated create collides,
// and two generations of one rank never share a name.
std::string PodName(const Workload& workload, int num_nodes, api::PodId pod, int generation);

// The namespace, owner and labels that every object of the job has.
api::ObjectMeta OwnedMeta(const Workload& workload, std::string name);

api::ObjectMeta WorkerMeta(const Workload& workload, int num_nodes, api::PodId pod, int generation);

// A variable that holds the pod's completion index.
api::EnvVar RankVariable(std::string name);

}  // namespace shunter::render
