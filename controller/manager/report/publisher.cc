#include "manager/report/publisher.h"

#include "log/log.h"
#include "manager/api_resources.h"
#include "manager/calls/requests.h"
#include "manager/report/report.h"

namespace shunter::manager {
namespace {

constexpr Duration kLeastReportInterval = Seconds(2);
// Making a report takes time for each job and node, and so does storing it.
constexpr Duration kReportIntervalForEach{2};

}  // namespace

void Publisher::Update(const engine::Snapshot& snapshot) {
  if (in_flight_) return;
  loop_.Cancel(timer_);
  const Instant now = kube::Clock::now();
  if (now < next_) {
    timer_ = loop_.After(next_ - now, [] {});
    return;
  }
  if (!stored_) return ReadStored();
  next_ = now + std::max(kLeastReportInterval, kReportIntervalForEach * (std::ssize(snapshot.queue) +
                                                                         std::ssize(snapshot.cluster.cache.nodes())));
  SchedulerReport report = SchedulerReport::Of(snapshot, config_);
  std::string content = Encode(report);
  if (content == stored_) return;
  report.as_of = WholeSeconds(snapshot.world.now);
  // An apply creates or replaces, and needs no version.
  Send({.method = "PATCH",
        .path = resource::Reports().ObjectPath("", kReportName),
        .query = {{"fieldManager", std::string(api::kManager)}, {"force", "true"}},
        .body = Encode(report),
        .content_type = "application/apply-patch+yaml"},
       [this, content = std::move(content)](const kube::Response& response) {
         stored_ = response.ok() ? content : "";
         if (response.ok() || response.IsUnreachable() ||
             std::exchange(last_error_, response.message) == response.message)
           return;
         log::Warn("cannot publish the scheduler's report; trying again", {{"error", response.message}});
       });
}

void Publisher::ReadStored() {
  Send(GetRequest(resource::Reports(), "", kReportName), [this](const kube::Response& response) {
    SchedulerReport report = DecodeReport(response.body).value_or(SchedulerReport());
    stored_ = std::exchange(report.as_of, std::nullopt) ? Encode(report) : "";
  });
}

void Publisher::Send(kube::Request request, kube::Dispatcher::Done done) {
  in_flight_ = true;
  dispatcher_.Submit(
      "shared", [request = std::move(request)] { return request; },
      [this, done = std::move(done)](const kube::Response& response) {
        in_flight_ = false;
        done(response);
      });
}

}  // namespace shunter::manager
