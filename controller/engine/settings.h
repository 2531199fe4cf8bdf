#pragma once

#include <string>

#include "devices/catalogue.h"
#include "lifecycle/step.h"

namespace shunter::engine {

struct Settings {
  lifecycle::Timings timings;
  Seconds hold_after{600};
  Seconds usage_half_life = std::chrono::weeks(1);
  placement::Scaling scaling;
  // Otherwise only those that name Shunter in `spec.managedBy`.
  bool manage_all_jobs = true;
  std::string agent_image{render::kDefaultAgentImage};
  devices::Catalogue catalogue = devices::Catalogue::BuiltIn();
  // Spaces the writes that change only words and counts. A simulation has no API server to spare.
  bool paced = true;
  // Keeps waiting jobs' messages and estimated starts current. In a long simulation nobody reads them.
  bool explains = true;
};

}  // namespace shunter::engine
