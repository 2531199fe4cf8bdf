#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "kube/client.h"
#include "kube/clock.h"
#include "kube/election/election.h"

namespace shunter::kube {

// Reads and writes one Lease object. Not thread-safe.
class Lease {
 public:
  // No call takes longer than `timeout`, or runs past its deadline.
  Lease(std::unique_ptr<Client> client, std::string ns, std::string name, Duration timeout);

  Response Read(Instant deadline, const std::stop_token& stop);
  // Creates the Lease if there is no record, and otherwise replaces exactly the version last seen.
  Response Write(const LeaseRecord& record, Instant deadline, const std::stop_token& stop);

  // What the last call returned; nothing if it failed.
  const std::optional<LeaseRecord>& record() const { return record_; }

 private:
  Response Call(Request request, Instant deadline, const std::stop_token& stop);

  const std::unique_ptr<Client> client_;
  const std::string ns_;
  const std::string name_;
  const Duration timeout_;
  std::optional<LeaseRecord> record_;
  std::string object_;  // Whole, so that an update keeps what others have put on it.
};

}  // namespace shunter::kube
