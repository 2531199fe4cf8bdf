#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>

#include "kube/client.h"
#include "kube/clock.h"
#include "kube/connection/connection.h"
#include "kube/election/election.h"

namespace shunter::kube {

// The host's name and a random suffix, so that no two processes share one.
std::string UniqueIdentity();

struct LeaderOptions {
  std::string ns;
  std::string name;
  std::string identity = UniqueIdentity();
  // Each must be longer than the next.
  Seconds lease_duration{15};
  Duration renew_deadline = Seconds(10);
  Duration retry_period = Seconds(2);

  // All optional. They run on the elector's thread, and must neither block nor call Release.
  std::function<void()> on_started;
  // The Lease is no longer ours. The elector does not stand again, and the process should exit at once. A server that
  // is merely away does not cause this; it only turns MayWrite() false.
  std::function<void()> on_lost;
  // For each failed call, other than a race lost to another candidate.
  std::function<void(const Response&)> on_failure;
};

// Stands for a Lease and keeps it renewed, on a thread and a client of its own so that no other work can delay it.
// There is no fencing: a write already on its way may land after the lease is lost. It needs permission to get, create
// and update leases. Destroying it stops it at once, and leaves the lease to run out.
class LeaderElector {
 public:
  LeaderElector(const Connection& connection, LeaderOptions options);
  LeaderElector(std::unique_ptr<Client> client, LeaderOptions options);

  // Call it once.
  void Start();

  // True while this process leads, up to the renew deadline after its last good renewal was sent. Thread-safe.
  bool MayWrite() const { return Clock::now() < write_until_.load(); }

  // Stops, and frees the lease if it is ours so that a successor need not wait. Call it after the last write. Blocks
  // for at most half the renew deadline, and does not call on_lost.
  void Release();

 private:
  void Lead(const std::stop_token& stop);
  bool Read(Instant deadline, const std::stop_token& stop);
  void Report(const Response& response) const;
  bool TryClaim(Instant deadline, const std::stop_token& stop);
  bool WriteClaim(Instant deadline, const std::stop_token& stop);
  Response Write(const LeaseRecord& record, Instant deadline, const std::stop_token& stop);
  Response Call(Request request, Instant deadline, const std::stop_token& stop);

  const LeaderOptions options_;
  const std::unique_ptr<Client> client_;
  // The elector thread's, while it runs.
  std::optional<LeaseRecord> record_;  // What the last call returned; nothing if it failed.
  std::string object_;                 // Whole, so that an update keeps what others have put on it.
  Election election_;
  bool may_hold_ = false;  // A claim was sent, whatever became of it.

  std::atomic<Instant> write_until_{Instant::min()};
  std::jthread thread_;  // Last, so that it ends first.
};

}  // namespace shunter::kube
