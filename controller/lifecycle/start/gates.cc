#include "lifecycle/start/gates.h"

#include <fmt/core.h>

#include <algorithm>

namespace shunter::lifecycle {

std::optional<render::Layout> LayoutOf(const Pass& pass) {
  if (pass.blueprint() == nullptr || !pass.status.placement) return std::nullopt;
  render::Layout layout(pass.blueprint()->workload, pass.status.placement->num_nodes);
  return layout.companions() == pass.internal.gang().companions ? std::optional(std::move(layout)) : std::nullopt;
}

Gates::Gates(const Pass& pass, const api::RankSet& succeeded) : pass_(pass), layout_(LayoutOf(pass)) {
  if (!layout_) return;
  const auto& roles = pass.blueprint()->workload.roles;
  gates_.reserve(roles.size());
  for (const render::Role& role : roles) {
    Gate gate;
    for (const render::Role::Dependency& dependency : role.depends_on) {
      if (roles[dependency.role].part == render::Part::kStep) continue;
      const bool met = std::ranges::all_of(layout_->RanksOf(dependency.role), [&](int rank) {
        const WorkerPtr& worker = pass.pods.Find({rank});
        return succeeded.contains(rank) || (!dependency.complete && worker && worker->ready);
      });
      if (!met) gate.awaits = &dependency;
      if (role.part != render::Part::kCompanion) continue;
      // Only the seated nodes can come later, and they are always due.
      const Gate earlier = dependency.role < gates_.size() ? gates_[dependency.role] : Gate();
      gate.follow_up = gate.follow_up || dependency.complete || earlier.follow_up;
      gate.due = gate.due && earlier.due && (met || !dependency.complete);
    }
    gates_.push_back(gate);
  }
}

Gates::Gate Gates::Of(int rank) const {
  if (layout_) return gates_[layout_->At(rank).role_index];
  // With no runtime to tell, a companion that has no pod is not missed.
  return {.due = rank < pass_.pods.seats};
}

std::string Gates::DescribeWait(int rank) const {
  const auto [role, complete] = *Of(rank).awaits;
  return fmt::format("{} waits for {} to {}", layout_->At(rank).role.name, pass_.blueprint()->workload.roles[role].name,
                     complete ? "complete" : "be ready");
}

int Gates::CountDueRoles() const { return static_cast<int>(std::ranges::count(gates_, true, &Gate::due)); }

void OpenFollowUps(Pass& pass) {
  if (pass.internal.gang().companions == 0 || !pass.internal.Is<api::Running>()) return;
  const int before = Gates(pass, pass.job.status.internal.gang().succeeded).CountDueRoles();
  if (Gates(pass, pass.internal.gang().succeeded).CountDueRoles() > before)
    pass.Enter(api::Starting{pass.gang(), pass.attempt()});
}

bool MeetsSuccessPolicy(const Pass& pass) {
  const api::RankSet& succeeded = pass.internal.gang().succeeded;
  if (std::ssize(succeeded) == pass.pods.size()) return true;
  const auto layout = succeeded.empty() ? std::nullopt : LayoutOf(pass);
  if (!layout) return false;
  const render::Workload& workload = pass.blueprint()->workload;
  const auto has_succeeded = [&](int rank) { return succeeded.contains(rank); };
  int done = 0;
  int undone = 0;
  for (size_t index = 0; index < workload.roles.size(); ++index) {
    const render::Role& role = workload.roles[index];
    if (!role.decides_success || role.part == render::Part::kStep || layout->RanksOf(index).empty()) continue;
    for (int replica = 0; replica < role.replicas; ++replica) {
      ++(std::ranges::all_of(layout->RanksOf(index, replica), has_succeeded) ? done : undone);
    }
  }
  return done > 0 && (workload.any_succeeds || undone == 0);
}

}  // namespace shunter::lifecycle
