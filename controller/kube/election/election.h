#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/time.h"

namespace shunter::kube {

// The spec of a Lease. Its times are another machine's, so they are compared only for change.
struct LeaseRecord {
  std::string holder;
  Seconds duration{};
  std::string acquire_time;
  std::string renew_time;
  int64_t transitions = 0;

  bool operator==(const LeaseRecord&) const = default;
};

// One candidate's decisions about a Lease. Does no I/O and reads no clock.
class Election {
 public:
  Election(std::string identity, Seconds lease_duration);

  // Notes the record as read or written.
  void Observe(const LeaseRecord& record, Instant now);

  // The record to write in order to take or keep the lease, or nothing while another candidate holds it. A lease runs
  // out its own duration after it was last seen to change, also when it has been deleted since.
  std::optional<LeaseRecord> Claim(Instant now, Time wall_time) const;

  // The record that frees the lease, or nothing if the last one seen names someone else.
  std::optional<LeaseRecord> Resignation(Time wall_time) const;

 private:
  const std::string identity_;
  const Seconds lease_duration_;
  std::optional<LeaseRecord> seen_;
  Instant changed_at_;
};

}  // namespace shunter::kube
