#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lifecycle/pass.h"
#include "render/layout.h"

// The order among the jobs of a runtime within one attempt, and when they have done enough.
namespace shunter::lifecycle {

// Nothing without a placement, or when the job's runtime is not the one that it was placed with.
std::optional<render::Layout> LayoutOf(const Pass& pass);

// What `dependsOn` allows, given the ranks that have succeeded.
class Gates {
 public:
  Gates(const Pass& pass, const api::RankSet& succeeded);

  // A companion that waits for another job to complete. The attempt runs without it until then.
  bool IsFollowUp(int rank) const { return Of(rank).follow_up; }
  // False for a follow-up whose turn has not come.
  bool IsDue(int rank) const { return Of(rank).due; }
  // Whether its pod may be created now.
  bool IsOpen(int rank) const { return Of(rank).awaits == nullptr; }
  // Such as "launcher waits for node to be ready", for a rank that is not open.
  std::string DescribeWait(int rank) const;
  int CountDueRoles() const;

 private:
  struct Gate {
    bool follow_up = false;
    bool due = true;
    const render::Role::Dependency* awaits = nullptr;
  };

  Gate Of(int rank) const;

  const Pass& pass_;
  std::optional<render::Layout> layout_;
  std::vector<Gate> gates_;  // By role.
};

// Goes back to creating pods if the latest successes have made a follow-up due.
void OpenFollowUps(Pass& pass);

bool MeetsSuccessPolicy(const Pass& pass);

}  // namespace shunter::lifecycle
