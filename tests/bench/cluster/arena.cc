#include "bench/arena.h"

#include <fmt/core.h>

#include <csignal>
#include <nlohmann/json.hpp>
#include <thread>
#include <utility>

#include "base/text.h"
#include "bench/usage.h"
#include "support/control_plane.h"
#include "support/wait.h"

namespace shunter::bench {
namespace {

kube::Connection Administrator() { return test::ControlPlane::Get().Connect(); }

std::string_view LabelOf(std::string_view series, std::string_view label) {
  const std::string lead = fmt::format(",{}=\"", label);
  series.remove_prefix(series.find(lead) + lead.size());
  return series.substr(0, series.find('"'));
}

}  // namespace

sim::Node NodeAt(int index) { return sim::Node(fmt::format("node-{:04}", index)).Gpus("h100", kGpusPerNode); }

Sender::Sender(const kube::Connection& connection)
    : client_(connection, {.log_outages = false, .max_concurrent_sends = kConcurrency}) {}

void Sender::Send(std::vector<kube::Request> requests) {
  const std::scoped_lock lock(mutex_);
  unanswered_ += requests.size();
  for (kube::Request& request : requests) {
    client_.Send(std::move(request), [this](kube::Response response) {
      const std::scoped_lock held(mutex_);
      if (!response.ok()) refusal_ = std::move(response);
      if (--unanswered_ == 0) answered_.notify_all();
    });
  }
}

void Sender::Finish() {
  std::unique_lock lock(mutex_);
  answered_.wait(lock, [this] { return unanswered_ == 0; });
  if (refusal_) test::Require(*refusal_);
}

Arena::Arena(int nodes)
    : api_(Administrator()),
      sender_(Administrator()),
      kubelet_(std::in_place, Administrator()),
      tally_(std::in_place, Administrator(), kNamespace) {
  for (int index = 0; index < nodes; ++index) {
    const sim::Node node = NodeAt(index);
    sender_.Send({{.method = "POST", .path = "/api/v1/nodes", .body = node.Manifest().text()}});
    kubelet_->Adopt(node.name());
  }
  sender_.Finish();
}

void Arena::StopAllButApiServer() {
  kubelet_.reset();
  tally_.reset();
  for (; daemons_.back() != "apiserver"; daemons_.pop_back()) {
    kill(test::ControlPlane::Get().ProcessOf(daemons_.back()), SIGKILL);
  }
}

int64_t Arena::Revision() {
  const kube::Response response = api_.client().Call({.path = "/api/v1/namespaces", .query = {{"limit", "1"}}});
  test::Require(response);
  return ParseInteger(sim::Value(nlohmann::json::parse(response.body))["metadata.resourceVersion"].text()).value();
}

void Arena::Settle(Duration quiet) {
  // The operator's and the API server's.
  constexpr int kLeases = 2;
  int64_t revision = Revision();
  const auto is_quiet = [&] {
    std::this_thread::sleep_for(quiet);
    const int64_t before = std::exchange(revision, Revision());
    return revision - before <= kLeases;
  };
  test::Eventually(is_quiet, 10 * test::kPatience);
}

std::string Arena::ServerMetrics() {
  kube::Response response = api_.client().Call({.path = "/metrics", .accept = "text/plain"});
  test::Require(response);
  return std::move(response.body);
}

Arena::Writes Arena::CountWrites() {
  Writes writes;
  const std::string metrics = ServerMetrics();
  for (const std::string_view series : Split(metrics, '\n')) {
    if (!series.starts_with("apiserver_request_total{")) continue;
    const std::string_view verb = LabelOf(series, "verb");
    if (verb == "GET" || verb == "LIST" || verb == "WATCH") continue;
    const std::string_view part = LabelOf(series, "subresource");
    writes[fmt::format("{}{} {}{}{}", LabelOf(series, "dry_run").empty() ? "" : "dry-run ", verb,
                       LabelOf(series, "resource"), part.empty() ? "" : "/", part)] +=
        std::stod(std::string(series.substr(series.rfind(' '))));
  }
  return writes;
}

double Arena::ControlPlaneCpuSeconds() const {
  double seconds = 0;
  for (const std::string& daemon : daemons_) seconds += CpuSeconds(test::ControlPlane::Get().ProcessOf(daemon));
  return seconds;
}

}  // namespace shunter::bench
