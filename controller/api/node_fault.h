#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/meta.h"
#include "base/time.h"

// NodeFault: what has lately gone wrong on the node of the same name. This is stored data.
namespace shunter::api {

struct Fault {
  Time time;
  std::string reason;
  std::string ns;  // Set if only a job's own words tell of it, which its user could have made up.

  bool operator==(const Fault&) const = default;
};

struct FaultRecord {
  std::vector<Fault> faults;  // The latest of each reason and namespace, oldest first.
  std::optional<Time> back;   // When the node returned to service after the last.

  bool operator==(const FaultRecord&) const = default;
};

struct NodeFault {
  ObjectMeta meta;
  FaultRecord status;
};

}  // namespace shunter::api
