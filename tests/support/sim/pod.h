#pragma once

#include <iosfwd>
#include <optional>
#include <string>

#include "sim/value.h"

namespace shunter::sim {

inline constexpr const char* kJobLabel = "jobset.sigs.k8s.io/jobset-name";
inline constexpr const char* kRankLabel = "batch.kubernetes.io/job-completion-index";
inline constexpr const char* kTrainerContainer = "node";

// A pod at one moment.
struct Pod {
  static Pod From(const Value& object);

  // Not in a terminal phase. A pod that is being deleted is still live.
  bool live() const { return phase != "Succeeded" && phase != "Failed"; }
  Value trainer() const { return object["spec.containers"].Find("name", kTrainerContainer); }
  bool trainer_runs() const {
    return object["status.containerStatuses"].Find("name", kTrainerContainer)["state.running"].exists();
  }
  // "attached" or "detached". Empty unless it has an agent.
  std::string agent_mode() const { return object["metadata.annotations"].Key("shunter.dev/agent").text(); }
  // The literal value of one of the trainer's variables.
  std::string Env(const std::string& variable) const { return trainer()["env"].Find("name", variable)["value"].text(); }

  std::string ns;
  std::string name;
  std::string uid;
  std::string job;          // Empty if it has none.
  std::optional<int> rank;  // Likewise.
  std::string node;         // Empty until it is bound.
  std::string phase;
  bool ready = false;
  bool deleting = false;
  Value object;
};

std::ostream& operator<<(std::ostream& out, const Pod& pod);

}  // namespace shunter::sim
