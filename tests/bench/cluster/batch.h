#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

namespace shunter::bench {

// Equal jobs that are submitted together, named NAME-0, NAME-1 and so on.
struct Batch {
  std::string name;
  int jobs = 1;
  int workers = 4;
  int gpus = 1;  // Of each worker.
  std::vector<std::string> command = {"torchrun", "train.py"};
  bool in_place = false;

  int pods() const { return jobs * workers; }
};

nlohmann::json TrainJobOf(const Batch& batch, int index);

// What `shunter render` prints: each job's Service and then its pods, which are pinned as if each job were alone.
nlohmann::json Render(const Batch& batch);

// The one name in a rendered pod's pin.
nlohmann::json& PinOf(nlohmann::json& pod);

}  // namespace shunter::bench
