#pragma once

#include <map>
#include <string>
#include <vector>

#include "sim/value.h"

// What a run leaves behind, without what may differ between two good runs: times, UIDs, messages and nodes.
namespace shunter::faults {

struct Outcome {
  // Such as "TrainJob llama: phase" and "Running".
  std::map<std::string, std::string> end_state;
  // How many pods came and went, by PodKey.
  std::map<std::string, int> created;
  std::map<std::string, int> deleted;

  bool operator==(const Outcome&) const = default;
};

// "llama-node-0 rank 2 generation 1". It holds no UID, so it is the same in every run.
std::string PodKey(const sim::Value& pod);

// Adds what matters of an object that exists at the end. Of a kind that it does not know, that is its name.
void AddToEndState(Outcome& outcome, const std::string& kind, const sim::Value& object);

// One line for each way in which `faulty` differs from `clean`.
std::vector<std::string> Differences(const Outcome& clean, const Outcome& faulty);

}  // namespace shunter::faults
