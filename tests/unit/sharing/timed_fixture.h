#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "shared_cluster.h"

namespace shunter::test {

inline constexpr Seconds kGrace{30};

// A piece of a job's spec.
inline std::string WithGrace(Seconds grace) {
  return fmt::format(
      ", runtimePatches: [{{manager: a.b/c, trainingRuntimeSpec: {{template: {{spec: {{replicatedJobs: "
      "[{{name: node, template: {{spec: {{template: {{spec: {{terminationGracePeriodSeconds: {}}}}}}}}}}}]}}}}}}}}]",
      grace.count());
}

inline std::string For(int workers, int count, Seconds limit, const std::string& more = "") {
  return Wanting(workers, count, fmt::format("timeLimitSeconds: {}, {}", limit.count(), more));
}

// For tests of time limits, backfill and maintenance. Deleted pods use their whole grace period.
class TimedFixture : public testing::Test {
 protected:
  TimedFixture() {
    cluster.faults.use_grace = true;
    cluster.on_decision = [this](const api::TrainJob& job, const lifecycle::Decision& decision) {
      for (const lifecycle::Event& event : decision.events) events[job.meta.Key()].push_back(event.reason);
    };
  }

  // Each is a rack of its own.
  void AddNodes(int count) {
    for (int index = 0; index < count; ++index)
      cluster.AddNode(fmt::format("n{}", index), fmt::format("rack: r{}", index));
  }

  std::string Start(const std::string& job, const std::string& spec) {
    cluster.Apply(job, spec);
    cluster.Run();
    return cluster.StateOf(job);
  }

  void End(const std::string& job) {
    cluster.Exit(job, 0);
    cluster.Run();
  }

  // Times count from the start of the test.
  void AdvanceTo(Duration time) { cluster.Advance(begin + time - cluster.now()); }
  std::optional<Seconds> EstimateOf(const std::string& job) const {
    const std::optional<Time>& start = cluster.Status(job).estimated_start;
    return start ? std::optional(std::chrono::floor<Seconds>(*start - begin)) : std::nullopt;
  }
  api::Tier TierOf(const std::string& job) const { return cluster.Status(job).placement.value().tier; }
  std::string NodeOf(const std::string& job) const { return cluster.PodsOf(job).at(0)->node; }

  SharedCluster cluster;
  const Time begin = cluster.now();
  std::map<std::string, std::vector<std::string>> events;  // Their reasons, by job.
};

}  // namespace shunter::test
