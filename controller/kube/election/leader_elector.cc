#include "kube/election/leader_elector.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <random>
#include <utility>

namespace shunter::kube {
namespace {

constexpr double kCandidateJitter = 1.2;

}  // namespace

std::string UniqueIdentity() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  std::random_device random;
  return fmt::format("{}_{:08x}{:08x}", host.data(), random(), random());
}

LeaderElector::LeaderElector(const Connection& connection, LeaderOptions options)
    : LeaderElector(std::make_unique<Client>(connection, ClientOptions{.log_outages = false}), std::move(options)) {}

LeaderElector::LeaderElector(std::unique_ptr<Client> client, LeaderOptions options)
    : options_(std::move(options)),
      lease_(std::move(client), options_.ns, options_.name, options_.renew_deadline / 2),
      election_(options_.identity, options_.lease_duration) {}

void LeaderElector::Start() {
  thread_ = std::jthread([this](const std::stop_token& stop) {
    while (!TryClaim(Clock::now() + options_.renew_deadline, stop)) {
      if (!Sleep(Jitter(options_.retry_period, kCandidateJitter), stop)) return;
    }
    if (options_.on_started) options_.on_started();
    Lead(stop);
    write_until_ = Instant::min();
    if (!stop.stop_requested() && options_.on_lost) options_.on_lost();
  });
}

void LeaderElector::Release() {
  thread_ = {};
  write_until_ = Instant::min();
  if (!std::exchange(may_hold_, false)) return;
  const Instant deadline = Clock::now() + options_.renew_deadline / 2;
  while (Read(deadline, {}) && lease_.record()) {
    const auto resignation = election_.Resignation(WallTime());
    if (!resignation || !lease_.Write(*resignation, deadline, {}).IsConflict()) return;
  }
}

// Past the deadline it may not write, but goes on asking. While the record still names us, nobody else has led.
void LeaderElector::Lead(const std::stop_token& stop) {
  while (Sleep(options_.retry_period, stop)) {
    const Instant deadline = MayWrite() ? write_until_.load() : Clock::now() + options_.renew_deadline;
    // The version that we wrote last is usually still current, which saves a read.
    if ((lease_.record() && WriteClaim(deadline, stop)) || !Read(deadline, stop)) continue;
    const auto& record = lease_.record();
    if (record ? record->holder != options_.identity : !MayWrite()) return;
    WriteClaim(deadline, stop);
  }
}

bool LeaderElector::TryClaim(Instant deadline, const std::stop_token& stop) {
  return Read(deadline, stop) && WriteClaim(deadline, stop);
}

// True if the Lease was read, or is known not to exist.
bool LeaderElector::Read(Instant deadline, const std::stop_token& stop) {
  const Response response = lease_.Read(deadline, stop);
  if (const auto& record = lease_.record()) election_.Observe(*record, Clock::now());
  if (response.ok() || response.IsNotFound()) return true;
  Report(response);
  return false;
}

bool LeaderElector::WriteClaim(Instant deadline, const std::stop_token& stop) {
  const Instant sent = Clock::now();
  const auto claim = election_.Claim(sent, WallTime());
  if (!claim) return false;
  may_hold_ = true;
  const Response response = lease_.Write(*claim, deadline, stop);
  if (!response.ok()) {
    Report(response);
    return false;
  }
  election_.Observe(*claim, Clock::now());
  write_until_ = sent + options_.renew_deadline;
  return true;
}

void LeaderElector::Report(const Response& response) const {
  const bool expected = response.IsConflict() || response.IsAlreadyExists() || response.failure == Failure::kCancelled;
  if (!expected && options_.on_failure) options_.on_failure(response);
}

}  // namespace shunter::kube
