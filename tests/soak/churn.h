#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "job_invariants.h"
#include "proxy/injector.h"
#include "support/cluster_test.h"

namespace shunter::test {

// The users, the machines and the bad luck of a small cluster, by chance. The seed decides the moves, but what they
// meet depends on timing too.
class ChurnFixture : public ClusterTest {
 protected:
  static constexpr int kGpusPerNode = 8;

  struct Weather {
    bool kills = false;
    bool long_faults = false;  // Those that stall the operator for up to half a minute.
  };

  void BuildCluster(uint64_t seed);
  void SubmitJob();
  // One move of a user or a node, and perhaps a fault.
  void Move(Injector& injector, const Weather& weather);
  // Brings every node back and resumes every job.
  void Calm();

  static bool IsFinished(const Value& job);
  int64_t gpus() const { return std::ssize(nodes_) * kGpusPerNode; }
  JobInvariants& job_invariants() { return *job_invariants_; }
  // How often each move was made.
  const std::map<std::string, int>& tally() const { return tally_; }

 private:
  int Between(int least, int most) { return std::uniform_int_distribution(least, most)(random_); }
  bool OneIn(int count) { return Between(1, count) == 1; }
  template <typename Items>
  const auto& AnyOf(const Items& items) {
    return items.at(Between(0, static_cast<int>(items.size()) - 1));
  }

  void Disturb(const std::vector<Value>& jobs);
  void DisturbPod();
  void ToggleNode();
  void ToggleReservation();
  void Strike(Injector& injector, const Weather& weather);

  std::mt19937_64 random_;
  std::vector<Node> nodes_;
  std::vector<std::string> namespaces_;
  std::function<void()> restore_node_;  // Set while one is away.
  int jobs_made_ = 0;
  std::map<std::string, int> tally_;
  std::optional<JobInvariants> job_invariants_;
};

}  // namespace shunter::test
