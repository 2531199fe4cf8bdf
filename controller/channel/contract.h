#pragma once

#include <cstdint>

// What the operator and the agents in its pods agree on. Agents outlive the release that started them, so nothing here
// may change.
namespace shunter::channel {

inline constexpr int kPort = 29499;

// For the agent alone. It hides all that starts with the prefix from the trainer.
inline constexpr const char* kVariablePrefix = "SHUNTER_AGENT_";
inline constexpr const char* kKeyVariable = "SHUNTER_AGENT_KEY";
inline constexpr const char* kPodVariable = "SHUNTER_AGENT_POD";
inline constexpr const char* kModeFileVariable = "SHUNTER_AGENT_MODE_FILE";
// Names a variable that ends in "-<attempt>", and must follow the attempt.
inline constexpr const char* kRenumberVariable = "SHUNTER_AGENT_RENUMBER";
// Where the agent puts the token for its trainer's progress calls.
inline constexpr const char* kTokenFileVariable = "SHUNTER_AGENT_TOKEN_FILE";
// The one address to listen on, where agents share a network. The default is all.
inline constexpr const char* kAddressVariable = "SHUNTER_AGENT_ADDRESS";

// For the trainer too.
inline constexpr const char* kAttemptVariable = "SHUNTER_ATTEMPT";
inline constexpr const char* kHeartbeatVariable = "SHUNTER_HEARTBEAT_FILE";

// The values of the pod's annotation, which the kubelet copies to the mode file. A detached agent to which no operator
// is connected ends with its trainer.
inline constexpr const char* kAttached = "attached";
inline constexpr const char* kDetached = "detached";

enum class Verb : uint8_t {
  kStatus,
  kKill,   // End every attempt before the call's, and never start one of those.
  kStart,  // Run the call's attempt, if it is a later one and no process is left.
  kExit,   // End the container, if the call's attempt is the current one and its trainer has ended.
};

struct Call {
  Verb verb = Verb::kStatus;
  int attempt = 0;
  bool wants_output = false;
  bool operator==(const Call&) const = default;
};

}  // namespace shunter::channel
