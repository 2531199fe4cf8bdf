#include "job_invariants.h"

#include <fmt/core.h>

#include <future>
#include <nlohmann/json.hpp>

#include "base/text.h"

namespace shunter::test {
namespace {

using sim::Value;

// A nomination commits nothing yet, and a rank that has succeeded gives its seat up.
bool HoldsItsPlan(const Value& internal) { return !internal["victims"].exists() && !internal["succeeded"].exists(); }

}  // namespace

JobInvariants::JobInvariants(const kube::Connection& connection, int64_t gpus_per_node)
    : gpus_per_node_(gpus_per_node),
      client_(connection, {.log_outages = false}),
      jobs_(client_, loop_,
            {.source = {.resource = {"trainer.kubeflow.org", "v1alpha1", "trainjobs"}},
             .decode = [](const nlohmann::json& object) { return Value(object); },
             .on_change = [this](const JobPtr& before, const JobPtr& after,
                                 const JobPtr& /*last*/) { OnChange(before, after); }}),
      thread_([this] { loop_.Run(); }) {
  loop_.Post([this] { jobs_.Start(); });
}

JobInvariants::~JobInvariants() { loop_.Stop(); }

void JobInvariants::NoteCrash(const std::string& job_uid) {
  loop_.Post([this, job_uid] { ++crashes_[job_uid]; });
}

JobInvariants::Report JobInvariants::Read() {
  const auto copy = std::make_shared<std::promise<Report>>();
  loop_.Post([this, copy] { copy->set_value(report_); });
  return copy->get_future().get();
}

void JobInvariants::OnChange(const JobPtr& before, const JobPtr& after) {
  if (after) {
    CheckStatus(before ? (*before)["status"] : Value(), *after);
    CheckPlans();
    return;
  }
  for (const Value& attempt : (*before)["status.history"].items()) ++report_.causes[attempt["cause"].text()];
}

void JobInvariants::CheckStatus(const Value& before, const Value& job) {
  const Value status = job["status"];
  const auto breach = [&](std::string_view what) {
    report_.breaches.push_back(
        fmt::format("{} {}: from {} to {}", job["metadata.name"].text(), what, before.text(), status.text()));
  };
  const std::string phase = before["phase"].text();
  if (phase == "Complete" || phase == "Failed") {
    for (const char* field : {"phase", "reason", "attempt", "restarts", "completionTime"}) {
      if (status[field].text() != before[field].text()) breach(fmt::format("changed its {} after it finished", field));
    }
  }
  if (status["attempt"].number() < before["attempt"].number()) breach("went back an attempt");
  const int64_t restarts = status["restarts"].number();
  const int64_t limit = job["spec.recovery.maxRestarts"].number();
  const int crashes = crashes_[job["metadata.uid"].text()];
  if (restarts > limit) breach("restarted past its limit");
  if (restarts > crashes) breach("was charged for more than its crashes");
  if (status["phase"].text() == "Failed" && crashes <= limit) breach("failed with restarts left");
}

void JobInvariants::CheckPlans() {
  std::map<std::string, int64_t> planned;
  std::vector<std::string> plans;
  for (const JobPtr& job : jobs_.List()) {
    const Value status = (*job)["status"];
    const std::string plan = status["internal.plan"].text();
    if (plan.empty() || !HoldsItsPlan(status["internal"])) continue;
    plans.push_back((*job)["metadata.name"].text() + " " + status["phase"].text() + " on " + plan);
    for (const std::string_view run : Split(plan, ',')) {
      const auto parts = Split(run, '*');
      const int64_t seats = parts.size() > 1 ? ParseInteger(parts[1]).value() : 1;
      planned[std::string(parts[0])] += seats * status["placement.count"].number();
    }
  }
  for (const auto& [node, gpus] : planned) {
    if (node == "+" || gpus <= gpus_per_node_) continue;
    report_.breaches.push_back(fmt::format("{} GPUs of {} are planned: {}", gpus, node, Join(plans, "; ")));
  }
}

}  // namespace shunter::test
