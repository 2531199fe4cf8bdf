#pragma once

#include <cstdint>
#include <span>

#include "api/cluster.h"

// When most nodes fall silent together, it is the way to the control plane that has failed, and their pods run on.
namespace shunter::placement {

// How many nodes are unreachable.
enum class Silence : uint8_t { kFew, kMost, kAll };

Silence SilenceOf(int64_t silent, int64_t nodes);

// It follows from the times in the nodes' conditions, so a new leader finds the same.
struct Outage {
  Silence silence = Silence::kFew;
  // kFew: since when enough nodes answer. kMost: since when most are silent although one answers.
  Time since;
};

Outage OutageAmong(std::span<const api::Node* const> nodes);

}  // namespace shunter::placement
