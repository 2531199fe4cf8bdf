#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>

#include "api/cluster.h"
#include "api/dra.h"
#include "api/manifest.h"
#include "api/node_fault.h"
#include "api/pod.h"
#include "api/pool.h"
#include "api/runtime.h"
#include "api/team.h"
#include "api/train_job.h"
#include "api/worker.h"

// Between the API's JSON and Shunter's types. No decoder throws, whatever it is given.
namespace shunter::api {

// Users' objects. A field of the wrong type, or an unknown one, is listed in the result's `errors` or `error`.
TrainJob DecodeTrainJob(const nlohmann::json& object);
Runtime DecodeRuntime(const nlohmann::json& object);
AcceleratorPool DecodePool(const nlohmann::json& object);
AcceleratorReservation DecodeReservation(const nlohmann::json& object);
Team DecodeTeam(const nlohmann::json& object);
// The runtime that `Runtime::frozen` came from, without its metadata.
std::optional<Runtime> ThawRuntime(const Opaque& frozen);

// The cluster's objects. What is missing or malformed keeps its default.
JobManifest DecodeJobManifest(const nlohmann::json& object);
ObjectMeta DecodeMeta(const nlohmann::json& object);
PodSpec DecodePodSpec(const nlohmann::json& pod);
ConfigMap DecodeConfigMap(const nlohmann::json& object);
DeviceUsage DecodeUsage(const nlohmann::json& object);
Node DecodeNode(const nlohmann::json& object);
NodeFault DecodeNodeFault(const nlohmann::json& object);
PriorityClass DecodePriorityClass(const nlohmann::json& object);
VolumeClaim DecodeVolumeClaim(const nlohmann::json& object);
PersistentVolume DecodePersistentVolume(const nlohmann::json& object);
ResourceQuota DecodeResourceQuota(const nlohmann::json& object);
DeviceClass DecodeDeviceClass(const nlohmann::json& object);
ClaimTemplate DecodeClaimTemplate(const nlohmann::json& object);
// Nothing unless it lists one node's devices, of a driver that Shunter knows.
std::optional<ResourceSlice> DecodeResourceSlice(const nlohmann::json& object);
// Nothing unless it holds such devices.
std::optional<ResourceClaim> DecodeResourceClaim(const nlohmann::json& object);
// Nothing for a Service that is neither controlled by a TrainJob nor just like one that is.
std::optional<JobService> DecodeJobService(const nlohmann::json& object);
// Nothing for someone else's pod that occupies no node.
std::optional<ObservedPod> DecodePod(const nlohmann::json& object);

// Compact JSON text.
std::string Encode(const JobManifest& job);
std::string Encode(const Pod& pod);
std::string Encode(const HeadlessService& service);
std::string Encode(const ConfigMap& config_map);
std::string Encode(const Secret& secret);
std::string Encode(const Claim& claim);
std::string Encode(const OwnClaimTemplate& claim_template);
std::string Encode(const ComputeDomain& domain);
std::string Encode(const AcceleratorChoice& choice);
std::string Encode(const TrainerSpec& trainer);
std::string Encode(const DeviceUsage& usage);
std::string Encode(const NodeFault& fault);
// Each is the body of a status update, which the server takes only at the object's resource version.
std::string EncodeStatusUpdate(const ObjectMeta& job, const TrainJobStatus& status);
std::string EncodeStatusUpdate(const ObjectMeta& pool, const PoolStatus& status);
std::string EncodeStatusUpdate(const ObjectMeta& reservation, const ReservationStatus& status);
std::string EncodeStatusUpdate(const ObjectMeta& team, const TeamStatus& status);

}  // namespace shunter::api
