#pragma once

#include <ranges>
#include <vector>

#include "api/pod_id.h"
#include "render/workload.h"

namespace shunter::render {

// One pod's place in its role.
struct Member {
  const Role& role;
  size_t role_index = 0;
  int replica = 0;
  int index = 0;  // The completion index.
  int pods = 1;   // In its replica.
};

// Gives every pod of a job a rank: the seats count from 0, a seated launcher first, and the companions follow. The
// steps have ranks of their own. Ranks are stored, so this order must not change.
class Layout {
 public:
  using Ranks = std::ranges::iota_view<int, int>;
  using Pods = std::ranges::transform_view<Ranks, api::PodId (*)(int)>;

  // `workload` must outlive it.
  Layout(const Workload& workload, int num_nodes);

  int seats() const { return seats_; }
  int companions() const { return end_ - seats_; }
  Pods steps() const { return PodsIn(Ranks(begin_, 0)); }

  Pods PodsOf(size_t role) const { return PodsIn(Span(role, 0, workload_.roles[role].replicas)); }
  Pods PodsOf(size_t role, int replica) const { return PodsIn(Span(role, replica, replica + 1)); }
  // The same for a role of the gang. A step's has none.
  Ranks RanksOf(size_t role) const { return InGang(Span(role, 0, workload_.roles[role].replicas)); }
  Ranks RanksOf(size_t role, int replica) const { return InGang(Span(role, replica, replica + 1)); }
  // The pod must be one of the job's.
  Member At(api::PodId pod) const;
  Member At(int rank) const { return At(api::PodId{rank}); }

 private:
  // In the numbers of api::ToAnnotation().
  struct Block {
    int first = 0;
    int pods = 0;
  };

  static Pods PodsIn(Ranks span) { return Pods(span, api::FromAnnotation); }
  static Ranks InGang(Ranks span) { return *span.begin() < 0 ? Ranks(0, 0) : span; }
  Ranks Span(size_t role, int from_replica, int to_replica) const {
    const auto [first, pods] = blocks_[role];
    return Ranks(first + (from_replica * pods), first + (to_replica * pods));
  }

  const Workload& workload_;
  std::vector<Block> blocks_;  // By role.
  int seats_;
  int begin_ = 0;
  int end_;
};

}  // namespace shunter::render
