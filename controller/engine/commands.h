#pragma once

#include <string>
#include <variant>
#include <vector>

#include "api/pool.h"
#include "api/team.h"
#include "engine/job_info.h"

// What the engine asks of its driver. Each is safe to repeat, and says how its outcome is told.
namespace shunter::engine {

// Send the job's pending status. Tell Engine::StatusWritten().
struct WriteStatus {
  JobHandle job;
};

// The status is stored, so record its events and count what it counts.
struct Publish {
  JobPtr job;
  PendingStatus stored;
};

// The actions of a step on the job "namespace/name", or on pods that it left. Note the outcomes in its JobSlot.
struct Act {
  std::string key;
  lifecycle::Actions actions;  // Those that have no command of their own.
  BlueprintPtr blueprint;  // The step's, or null. A later pass of the same tick may leave the job with another or none.
};

// These two note their outcome in the job's `creating`.
struct CreatePod {
  JobHandle job;
  BlueprintPtr blueprint;
  size_t choice = 0;
  render::Seat seat;
  std::string name;
};
struct ConfirmPod {
  JobHandle job;
  api::PodId pod;
};

// Send the pod as a dry run, or with a rule list the pods that the rule is about. Tell Engine::PodChecked().
struct CheckPod {
  JobPtr job;
  BlueprintPtr blueprint;
  JobDryRuns::Entry entry;
};
struct NoAnswer {
  bool transient = false;
};
using PodCheck = std::variant<NoAnswer, api::PodSpec, lifecycle::CreateRefusal, std::vector<lifecycle::Neighbour>>;

// Tell Engine::RuntimeRead().
struct ReadRuntime {
  std::string key;
};

struct DeleteStoredRuntime {
  api::ObjectMeta meta;
};

// On a failure, tell Engine::PoolStatusFailed().
struct WritePoolStatus {
  api::ObjectMeta meta;
  std::variant<api::PoolStatus, api::ReservationStatus, api::TeamStatus> status;
};

// Create it, or with a resource version replace it. Tell Engine::UsageWritten().
struct WriteUsage {
  api::DeviceUsage usage;
};

// Create it, or with a resource version replace it. With no faults, delete it. Tell Engine::NodeFaultWritten().
struct WriteNodeFault {
  api::NodeFault fault;
};

// Connect to the agents of the job's running workers, and to no others. Note what they report in those workers.
struct LinkAgents {
  std::string key;
};

using Command = std::variant<WriteStatus, Publish, Act, CreatePod, ConfirmPod, CheckPod, ReadRuntime,
                             DeleteStoredRuntime, WritePoolStatus, WriteUsage, WriteNodeFault, LinkAgents>;
using Commands = std::vector<Command>;

}  // namespace shunter::engine
