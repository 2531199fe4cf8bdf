#include "kube/election/leader_elector.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <random>
#include <utility>

#include "kube/json.h"

namespace shunter::kube {
namespace {

using nlohmann::json;

constexpr double kCandidateJitter = 1.2;

Resource Leases() { return {.group = "coordination.k8s.io", .version = "v1", .plural = "leases"}; }

int32_t Number(const json& value) { return value.is_number_integer() ? value.get<int32_t>() : 0; }

LeaseRecord RecordOf(const json& spec) {
  return {.holder = std::string(TextMember(spec, "holderIdentity")),
          .duration = Seconds(Number(Member(spec, "leaseDurationSeconds"))),
          .acquire_time = std::string(TextMember(spec, "acquireTime")),
          .renew_time = std::string(TextMember(spec, "renewTime")),
          .transitions = Number(Member(spec, "leaseTransitions"))};
}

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
    : options_(std::move(options)), client_(std::move(client)), election_(options_.identity, options_.lease_duration) {}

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
  while (Read(deadline, {}) && record_) {
    const auto resignation = election_.Resignation(WallTime());
    if (!resignation || !Write(*resignation, deadline, {}).IsConflict()) return;
  }
}

// Past the deadline it may not write, but goes on asking. While the record still names us, nobody else has led.
void LeaderElector::Lead(const std::stop_token& stop) {
  while (Sleep(options_.retry_period, stop)) {
    const Instant deadline = MayWrite() ? write_until_.load() : Clock::now() + options_.renew_deadline;
    // The version that we wrote last is usually still current, which saves a read.
    if ((record_ && WriteClaim(deadline, stop)) || !Read(deadline, stop)) continue;
    if (record_ ? record_->holder != options_.identity : !MayWrite()) return;
    WriteClaim(deadline, stop);
  }
}

bool LeaderElector::TryClaim(Instant deadline, const std::stop_token& stop) {
  return Read(deadline, stop) && WriteClaim(deadline, stop);
}

// True if the Lease was read, or is known not to exist.
bool LeaderElector::Read(Instant deadline, const std::stop_token& stop) {
  const Response response = Call({.path = Leases().ObjectPath(options_.ns, options_.name)}, deadline, stop);
  if (record_) election_.Observe(*record_, Clock::now());
  if (response.ok() || response.IsNotFound()) return true;
  Report(response);
  return false;
}

bool LeaderElector::WriteClaim(Instant deadline, const std::stop_token& stop) {
  const Instant sent = Clock::now();
  const auto claim = election_.Claim(sent, WallTime());
  if (!claim) return false;
  may_hold_ = true;
  const Response response = Write(*claim, deadline, stop);
  if (!response.ok()) {
    Report(response);
    return false;
  }
  election_.Observe(*claim, Clock::now());
  write_until_ = sent + options_.renew_deadline;
  return true;
}

// Creates the Lease if there is no record, and otherwise replaces exactly the version last seen.
Response LeaderElector::Write(const LeaseRecord& record, Instant deadline, const std::stop_token& stop) {
  json object = {{"apiVersion", "coordination.k8s.io/v1"},
                 {"kind", "Lease"},
                 {"metadata", {{"namespace", options_.ns}, {"name", options_.name}}}};
  if (record_) object = ParseObject(object_).value();
  object.merge_patch({{"spec",
                       {{"holderIdentity", record.holder},
                        {"leaseDurationSeconds", record.duration.count()},
                        {"acquireTime", record.acquire_time},
                        {"renewTime", record.renew_time},
                        {"leaseTransitions", record.transitions}}}});
  return Call({.method = record_ ? "PUT" : "POST",
               .path = record_ ? Leases().ObjectPath(options_.ns, options_.name) : Leases().CollectionPath(options_.ns),
               .body = DumpJson(object)},
              deadline, stop);
}

// No call takes longer than half the renew deadline, or runs past `deadline`.
Response LeaderElector::Call(Request request, Instant deadline, const std::stop_token& stop) {
  record_.reset();
  request.timeout = std::min(options_.renew_deadline / 2, std::chrono::ceil<Duration>(deadline - Clock::now()));
  if (request.timeout <= Duration::zero()) return NoAnswer(Failure::kTimedOut, "no time is left to renew the lease");
  Response response = client_->Call(request, stop);
  if (!response.ok()) return response;
  const auto object = ParseObject(response.body);
  if (!object || TextMember(Member(*object, "metadata"), "resourceVersion").empty()) {
    return NoAnswer(Failure::kBroken, "the server's answer is not a Lease");
  }
  record_ = RecordOf(Member(*object, "spec"));
  object_ = response.body;
  return response;
}

void LeaderElector::Report(const Response& response) const {
  const bool expected = response.IsConflict() || response.IsAlreadyExists() || response.failure == Failure::kCancelled;
  if (!expected && options_.on_failure) options_.on_failure(response);
}

}  // namespace shunter::kube
