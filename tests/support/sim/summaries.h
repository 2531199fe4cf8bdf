#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "sim/pod.h"

// What tests compare of a job's status and of its pods, in memory and on a real control plane.
namespace shunter::sim {

// Each ended attempt's cause, with "*" after those that were counted.
inline std::vector<std::string> Causes(const Value& status) {
  std::vector<std::string> causes;
  for (const Value& record : status["history"].items()) {
    causes.push_back(record["cause"].text() + (record["counted"].text() == "true" ? "*" : ""));
  }
  return causes;
}

// Such as "Complete=True".
inline std::vector<std::string> Conditions(const Value& status) {
  std::vector<std::string> conditions;
  for (const Value& condition : status["conditions"].items()) {
    conditions.push_back(condition["type"].text() + "=" + condition["status"].text());
  }
  return conditions;
}

inline std::vector<std::string> Uids(const std::vector<Pod>& pods) {
  std::vector<std::string> uids(pods.size());
  std::ranges::transform(pods, uids.begin(), &Pod::uid);
  return uids;
}

inline std::vector<std::string> NodesOf(const std::vector<Pod>& pods) {
  std::vector<std::string> nodes(pods.size());
  std::ranges::transform(pods, nodes.begin(), &Pod::node);
  return nodes;
}

inline bool ShareAPod(const std::vector<Pod>& one, const std::vector<Pod>& other) {
  return std::ranges::find_first_of(one, other, {}, &Pod::uid, &Pod::uid) != one.end();
}

}  // namespace shunter::sim
