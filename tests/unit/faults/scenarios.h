#pragma once

#include <map>
#include <ostream>
#include <string>
#include <vector>

#include "cluster/cluster.h"

namespace shunter::faults {

struct Scenario {
  std::string name;
  void (*play)(Cluster&) = nullptr;
  // Of the clean run, which must itself be right: pods created, pods deleted, and part of the end state.
  int created = 0;
  int deleted = 0;
  std::map<std::string, std::string> facts;
};

inline std::ostream& operator<<(std::ostream& out, const Scenario& scenario) { return out << scenario.name; }

const std::vector<Scenario>& Scenarios();

}  // namespace shunter::faults
