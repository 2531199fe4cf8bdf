#include "render/layout.h"

namespace shunter::render {

Layout::Layout(const Workload& workload, int num_nodes) : workload_(workload), seats_(num_nodes), end_(num_nodes) {
  const bool launcher_seated = workload.launcher && workload.launcher != workload.nodes &&
                               workload.roles[*workload.launcher].part == Part::kSeated;
  const int first_node = launcher_seated ? 1 : 0;
  blocks_.reserve(workload.roles.size());
  for (const Role& role : workload.roles) {
    if (&role == &workload.Nodes()) {
      blocks_.push_back({first_node, num_nodes - first_node});
    } else if (role.part == Part::kSeated) {
      blocks_.push_back({0, 1});
    } else if (role.part == Part::kStep) {
      begin_ -= role.replicas * role.pods;
      blocks_.push_back({begin_, role.pods});
    } else {
      blocks_.push_back({end_, role.pods});
      end_ += role.replicas * role.pods;
    }
  }
}

Member Layout::At(api::PodId pod) const {
  const int rank = api::ToAnnotation(pod);
  size_t role = workload_.nodes;
  for (size_t i = 0; i < blocks_.size(); ++i) {
    const Ranks span = Span(i, 0, workload_.roles[i].replicas);
    if (!span.empty() && rank >= span.front() && rank <= span.back()) role = i;
  }
  const int offset = rank - blocks_[role].first;
  const int pods = blocks_[role].pods;
  if (workload_.roles[role].replicas == 1) return {workload_.roles[role], role, 0, offset, pods};
  return {workload_.roles[role], role, offset / pods, offset % pods, pods};
}

}  // namespace shunter::render
