#pragma once

#include <ranges>
#include <vector>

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
// steps take the ranks below 0. Ranks are stored, so this order must not change.
class Layout {
 public:
  using Ranks = std::ranges::iota_view<int, int>;

  // `workload` must outlive it.
  Layout(const Workload& workload, int num_nodes);

  int seats() const { return seats_; }
  int companions() const { return end_ - seats_; }
  Ranks steps() const { return Ranks(begin_, 0); }

  Ranks RanksOf(size_t role) const { return RanksOf(role, 0, workload_.roles[role].replicas); }
  Ranks RanksOf(size_t role, int replica) const { return RanksOf(role, replica, replica + 1); }
  // The rank must be one of the job's.
  Member At(int rank) const;

 private:
  struct Block {
    int first = 0;
    int pods = 0;
  };

  Ranks RanksOf(size_t role, int from_replica, int to_replica) const {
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
