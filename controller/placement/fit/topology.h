// Seating a gang along the network: whole segments, and few domains at each level.
#pragma once

#include <span>
#include <vector>

#include "placement/fit/fit.h"

namespace shunter::placement {

// Equal for nodes that may hold one segment together.
std::string SegmentDomainOf(const NodeInfo& info, const api::Segment& segment, const ClusterCache& cache);
// How many levels two nodes share, from the widest.
size_t Nearness(const NodeInfo& first, const NodeInfo& second);

// The seats on some candidates, of which only those in whole segments count.
class SeatCount {
 public:
  // It starts with none.
  SeatCount(std::span<const Candidate> candidates, std::span<const api::Segment> segments, const ClusterCache& cache);

  void Add(size_t candidate, int64_t seats);
  int64_t total() const { return total_; }
  const std::vector<int64_t>& seats() const { return seats_; }

  // Takes that many of the seats, in the order of the ranks: a candidate, and how many sit there. Among nodes that
  // the network does not tell apart, the earlier candidate fills first.
  using Seating = std::vector<std::pair<size_t, int64_t>>;
  Seating Arrange(int64_t workers, const Topology& topology) const;

 private:
  // The candidates in one domain of one segment's label.
  struct Group {
    std::string domain;
    size_t depth = 0;  // Its segment.
    std::optional<size_t> parent;
    int64_t seats = 0;  // In whole segments of the next depth.
  };

  Seating Arrange(std::span<const size_t> among, size_t depth, int64_t workers, const Topology& topology) const;

  std::span<const Candidate> candidates_;
  std::span<const api::Segment> segments_;
  std::vector<Group> groups_;
  std::vector<size_t> group_of_;  // By candidate, its narrowest.
  std::vector<int64_t> seats_;
  int64_t total_ = 0;
};

// The candidates in order, each with the seats that it gives to the first whole segments that hold so many workers.
std::vector<Candidate> FirstWholeSegments(std::vector<Candidate> candidates, int64_t workers, const FitRequest& fit);

}  // namespace shunter::placement
