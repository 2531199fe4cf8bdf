// A job whose Service has no owner, after a restore from a backup or a deletion with --cascade=orphan.
#include <fmt/core.h>

#include "lifecycle/pass.h"
#include "lifecycle/reasons.h"

namespace shunter::lifecycle {

bool AwaitService(Pass& pass) {
  if (pass.children.service != ServiceState::kOwnerless) return false;
  const std::string& pod = pass.children.pod_behind_service;
  pass.Explain(reason::kWaitingForCleanup,
               pod.empty() ? "adopting the job's Service, which has no owner"
                           : fmt::format("the pod {} is not this job's, and would share a host name with its workers; "
                                         "the job starts once that pod has ended or is deleted",
                                         pod));
  return true;
}

void AdoptService(Pass& pass) {
  // Other people's pods wake no job.
  constexpr Seconds kLookAgain{3};
  if (pass.children.service != ServiceState::kOwnerless || pass.job.spec.suspend) return;
  pass.internal.restored = true;
  pass.out.actions.adopt_service = true;
  pass.Reached(pass.now + kLookAgain);
}

}  // namespace shunter::lifecycle
