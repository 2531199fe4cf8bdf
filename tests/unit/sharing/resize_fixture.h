#pragma once

#include "base/text.h"
#include "timed_fixture.h"

namespace shunter::test {

// A job's spec, whose workers each fill a node.
inline std::string Elastic(int least, int most, const std::string& placement = "", int step = 1) {
  return fmt::format("trainer: {{elasticPolicy: {{minNodes: {}, maxNodes: {}, step: {}}}}}, ", least, most, step) +
         Wanting(1, 8, placement);
}

class ResizeFixture : public TimedFixture {
 protected:
  static constexpr Seconds kSettle{600};

  // Such as "2 h100 after Resized", or its state if it does not run.
  std::string Story(const std::string& job) const {
    const api::TrainJobStatus& status = cluster.Status(job);
    if (status.phase != api::Phase::kRunning) return cluster.StateOf(job);
    std::string story = fmt::format("{} {}", cluster.PodsOf(job).size(), status.placement->accelerator);
    if (!status.history.empty()) story += " after";
    for (const api::AttemptRecord& record : status.history)
      story += fmt::format(" {}{}", NameOf(record.cause), record.counted ? "*" : "");
    return story;
  }

  std::string NodesOf(const std::string& job) const {
    std::vector<std::string> nodes;
    for (const lifecycle::WorkerPtr& pod : cluster.PodsOf(job)) nodes.push_back(pod->node);
    return Join(nodes, " ");
  }
};

}  // namespace shunter::test
