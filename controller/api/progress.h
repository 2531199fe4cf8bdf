#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/meta.h"
#include "base/time.h"

// `status.trainerStatus`: what a trainer tells of itself.
namespace shunter::api {

struct Progress {
  struct Metric {
    std::string name;
    std::string value;
  };

  std::optional<Time> updated;
  std::optional<int> percent;
  std::optional<int> remaining_seconds;
  std::vector<Metric> metrics;

  std::optional<Time> ExpectedEnd() const {
    return updated && remaining_seconds ? std::optional(*updated + Seconds(*remaining_seconds)) : std::nullopt;
  }
};

// What is malformed or out of range is left out.
Progress ProgressIn(const Opaque& trainer_status);
// A trainer's report, fit to be stored. Empty if it has no time.
Opaque CleanProgress(std::string_view report);

}  // namespace shunter::api
