#include "kube/election/lease.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "kube/json.h"

namespace shunter::kube {
namespace {

using nlohmann::json;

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

Lease::Lease(std::unique_ptr<Client> client, std::string ns, std::string name, Duration timeout)
    : client_(std::move(client)), ns_(std::move(ns)), name_(std::move(name)), timeout_(timeout) {}

Response Lease::Read(Instant deadline, const std::stop_token& stop) {
  return Call({.path = Leases().ObjectPath(ns_, name_)}, deadline, stop);
}

Response Lease::Write(const LeaseRecord& record, Instant deadline, const std::stop_token& stop) {
  json object = {
      {"apiVersion", "coordination.k8s.io/v1"}, {"kind", "Lease"}, {"metadata", {{"namespace", ns_}, {"name", name_}}}};
  if (record_) object = ParseObject(object_).value();
  object.merge_patch({{"spec",
                       {{"holderIdentity", record.holder},
                        {"leaseDurationSeconds", record.duration.count()},
                        {"acquireTime", record.acquire_time},
                        {"renewTime", record.renew_time},
                        {"leaseTransitions", record.transitions}}}});
  return Call({.method = record_ ? "PUT" : "POST",
               .path = record_ ? Leases().ObjectPath(ns_, name_) : Leases().CollectionPath(ns_),
               .body = DumpJson(object)},
              deadline, stop);
}

Response Lease::Call(Request request, Instant deadline, const std::stop_token& stop) {
  record_.reset();
  request.timeout = std::min(timeout_, std::chrono::ceil<Duration>(deadline - Clock::now()));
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

}  // namespace shunter::kube
