#include "placement/fit/topology.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace shunter::placement {
namespace {

// A node, or a domain that takes whole segments.
struct Leaf {
  std::vector<std::string_view> path;
  int64_t room = 0;
  size_t index = 0;
};

struct Spread {
  SeatCount::Seating taken;
  std::vector<int64_t> domains;  // How many at each level.
};

struct Branch {
  std::string_view name;
  std::vector<const Leaf*> leaves;
  int64_t room = 0;
};

std::vector<Branch> RoomiestFirst(std::span<const Leaf* const> leaves, size_t level) {
  std::map<std::string_view, Branch> by_name;
  for (const Leaf* leaf : leaves) {
    const std::string_view name = level < leaf->path.size() ? leaf->path[level] : "";
    Branch& branch = by_name.try_emplace(name, name).first->second;
    branch.leaves.push_back(leaf);
    branch.room += leaf->room;
  }
  std::vector<Branch> branches;
  branches.reserve(by_name.size());
  for (auto& [name, branch] : by_name) branches.push_back(std::move(branch));
  std::ranges::stable_sort(branches, std::greater(), &Branch::room);
  return branches;
}

// The roomiest domains are taken whole, until one holds the rest. Of those that do, it takes the one that needs the
// fewest domains below it, and then the tightest, which keeps large domains whole.
Spread SpreadOver(std::span<const Leaf* const> leaves, size_t level, int64_t need) {
  Spread spread;
  if (std::ranges::all_of(leaves, [&](const Leaf* leaf) { return leaf->path.size() <= level; })) {
    for (auto leaf = leaves.begin(); leaf != leaves.end() && need > 0; need -= (*leaf++)->room)
      spread.taken.emplace_back((*leaf)->index, std::min(need, (*leaf)->room));
    return spread;
  }
  const auto within = [&](const Branch& branch, int64_t seats) {
    Spread inner = SpreadOver(branch.leaves, level + 1, seats);
    // Nodes that tell nothing of their place may be anywhere.
    inner.domains.insert(inner.domains.begin(), branch.name.empty() ? std::ssize(inner.taken) : 1);
    return inner;
  };
  const auto add = [&](const Spread& part) {
    spread.taken.insert(spread.taken.end(), part.taken.begin(), part.taken.end());
    spread.domains.resize(std::max(spread.domains.size(), part.domains.size()));
    std::ranges::transform(part.domains, spread.domains, spread.domains.begin(), std::plus());
  };
  const std::vector<Branch> branches = RoomiestFirst(leaves, level);
  auto branch = branches.begin();
  for (; branch->room < need; need -= (branch++)->room) add(within(*branch, branch->room));
  Spread best = within(*branch, need);
  for (int64_t room = (branch++)->room; branch != branches.end() && branch->room >= need; ++branch) {
    Spread other = within(*branch, need);
    if (std::tie(other.domains, branch->room) >= std::tie(best.domains, room)) continue;
    best = std::move(other);
    room = branch->room;
  }
  add(best);
  return spread;
}

SeatCount::Seating SpreadOver(const std::vector<Leaf>& leaves, int64_t need) {
  std::vector<const Leaf*> open;
  for (const Leaf& leaf : leaves) {
    if (leaf.room > 0) open.push_back(&leaf);
  }
  return SpreadOver(open, 0, need).taken;
}

std::vector<std::string_view> PathOf(const NodeInfo& info, const Topology& topology) {
  if (topology.unconstrained) return {};
  std::vector<std::string_view> path(info.domains.begin(), info.domains.end());
  if (const std::string* value = FindIn(info.node->labels, topology.preferred))
    path.emplace(topology.preferred_holds_gang ? path.begin() : path.end(), *value);
  return path;
}

}  // namespace

// A value may repeat under another parent.
std::string SegmentDomainOf(const NodeInfo& info, const api::Segment& segment, const ClusterCache& cache) {
  const std::vector<std::string>& levels = cache.catalogue().topology_levels();
  const auto own = std::ranges::find(levels, segment.topology);
  std::string domain(api::ValueOf(info.node->labels, segment.topology));
  for (auto wider = levels.begin(); own != levels.end() && wider != own; ++wider)
    domain.append(" ").append(api::ValueOf(info.node->labels, *wider));
  return domain;
}

size_t Nearness(const NodeInfo& first, const NodeInfo& second) {
  return static_cast<size_t>(std::ranges::mismatch(first.domains, second.domains).in1 - first.domains.begin());
}

SeatCount::SeatCount(std::span<const Candidate> candidates, std::span<const api::Segment> segments,
                     const ClusterCache& cache)
    : candidates_(candidates), segments_(segments), seats_(candidates.size()) {
  std::map<std::pair<std::optional<size_t>, std::string>, size_t> known;
  for (size_t index = 0; !segments.empty() && index < candidates.size(); ++index) {
    std::optional<size_t> group;
    for (size_t depth = 0; depth < segments.size(); ++depth) {
      std::string domain = SegmentDomainOf(*candidates[index].info, segments[depth], cache);
      const auto [entry, added] = known.try_emplace({group, domain}, groups_.size());
      if (added) groups_.push_back({std::move(domain), depth, group});
      group = entry->second;
    }
    group_of_.push_back(*group);
  }
}

void SeatCount::Add(size_t candidate, int64_t seats) {
  seats_[candidate] += seats;
  for (auto index = segments_.empty() ? std::nullopt : std::optional(group_of_[candidate]); index;
       index = groups_[*index].parent) {
    Group& group = groups_[*index];
    const int64_t size = segments_[group.depth].size;
    const int64_t before = std::exchange(group.seats, group.seats + seats);
    seats = (group.seats / size - before / size) * size;
  }
  total_ += seats;
}

SeatCount::Seating SeatCount::Arrange(int64_t workers, const Topology& topology) const {
  std::vector<size_t> all(candidates_.size());
  std::iota(all.begin(), all.end(), 0);
  Topology levels = topology;
  std::map<std::string_view, int64_t> room;
  for (const size_t index : all) {
    const std::string* value = FindIn(candidates_[index].info->node->labels, topology.preferred);
    if (value == nullptr) continue;
    room[*value] += seats_[index];
    if (room[*value] >= workers) levels.preferred_holds_gang = true;
  }
  return Arrange(all, 0, std::min(workers, total_), levels);
}

SeatCount::Seating SeatCount::Arrange(std::span<const size_t> among, size_t depth, int64_t workers,
                                      const Topology& topology) const {
  std::vector<Leaf> leaves;
  if (depth == segments_.size()) {
    for (const size_t index : among)
      leaves.push_back({PathOf(*candidates_[index].info, topology), seats_[index], index});
    return SpreadOver(leaves, workers);
  }
  std::map<size_t, std::vector<size_t>> members;
  for (const size_t index : among) {
    size_t group = group_of_[index];
    while (groups_[group].depth > depth) group = *groups_[group].parent;
    members[group].push_back(index);
  }
  const int64_t size = segments_[depth].size;
  for (const auto& [group, indices] : members) {
    std::vector<std::string_view> path = PathOf(*candidates_[indices.front()].info, topology);
    for (const size_t index : indices)
      path.erase(std::ranges::mismatch(path, PathOf(*candidates_[index].info, topology)).in1, path.end());
    path.emplace_back(groups_[group].domain);
    leaves.push_back({std::move(path), groups_[group].seats / size, group});
  }
  Seating seating;
  for (const auto& [group, segments] : SpreadOver(leaves, workers / size))
    std::ranges::copy(Arrange(members.at(group), depth + 1, segments * size, topology), std::back_inserter(seating));
  return seating;
}

std::vector<Candidate> FirstWholeSegments(std::vector<Candidate> candidates, int64_t workers, const FitRequest& fit) {
  SeatCount count(candidates, fit.option.topology.segments, fit.view.cache);
  for (size_t index = 0; index < candidates.size() && count.total() < workers; ++index)
    count.Add(index, candidates[index].workers);
  const int64_t size = fit.option.topology.segments.front().size;
  const SeatCount::Seating seating = count.Arrange((workers + size - 1) / size * size, {.unconstrained = true});
  for (Candidate& candidate : candidates) candidate.workers = 0;
  for (const auto& [index, seats] : seating) candidates[index].workers += seats;
  return candidates;
}

}  // namespace shunter::placement
