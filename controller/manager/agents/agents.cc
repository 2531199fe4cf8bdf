#include "manager/agents/agents.h"

#include <nlohmann/json.hpp>

#include "api/progress.h"
#include "base/text.h"
#include "kube/json.h"

namespace shunter::manager {
namespace {

using api::AgentSight;
using api::Contact;

// Valid UTF-8 with no control characters, as a status will hold it.
std::string AsText(const std::string& output) {
  if (output.empty()) return {};
  const auto repaired = kube::ParseJson(kube::DumpJson(output));
  return repaired ? Printable(Tail(repaired->get_ref<const std::string&>(), channel::kMaxOutput)) : "";
}

api::Exit ExitIn(const channel::Report& report, const api::Worker& worker, Time heard) {
  const Time time = std::max(heard - report.since_exit, worker.created);
  return {.code = report.exit_code,
          .reason = report.exit_code == 0 ? "Completed" : "Error",
          .message = AsText(report.output),
          .time = time,
          // A preStop hook may have asked for it.
          .unprompted = !worker.deletion_deadline && !worker.disruption,
          .seen_at_version = std::to_string(time.time_since_epoch().count()),
          .container = worker.agent_container};
}

void TakeReport(const channel::Report& report, const api::Worker& worker, Time heard, AgentSight& sight) {
  // The first sight of an exit stands, since its time is worked out anew from each report.
  if (report.attempt != sight.attempt) sight.exit.reset();
  if (report.exit_code && !sight.exit) sight.exit = ExitIn(report, worker, heard);
  sight.attempt = report.attempt;
  sight.fence = report.fence;
  sight.alive = report.alive;
  sight.heard = heard;
  sight.progress = api::CleanProgress(report.progress);
  sight.last_active = std::max(heard - report.since_activity, worker.created);
  sight.output = report.exit_code ? "" : AsText(report.output);
}

}  // namespace

Agents::Agents(engine::ClusterState& state, const AgentChannelMaker& make_channel)
    : state_(state), channel_(make_channel([this](const AgentChannel::News& news) { Hear(news); })) {}

void Agents::Link(const engine::LinkAgents& link) {
  engine::JobSlot& slot = state_.slots.at(link.key);
  std::erase_if(slot.linked, [&](const std::string& uid) {
    const auto worker = slot.workers.find(uid);
    if (worker != slot.workers.end() && slot.NeedsLink(*worker->second)) return false;
    channel_->Close(uid);
    return true;
  });
  for (const auto& [uid, worker] : slot.workers) {
    if (!slot.NeedsLink(*worker) || slot.info->agent_key.empty() || !slot.linked.insert(uid).second) continue;
    channel_->Open({link.key, uid, worker->agent_address, slot.info->agent_key});
    if (worker->agent->call) channel_->Send(uid, *worker->agent->call);
  }
  if (slot.IsUnused()) state_.WakeJob(link.key);
}

void Agents::Call(const std::string& key, const lifecycle::AgentCall& call) {
  if (state_.slots.at(key).linked.contains(call.worker->uid)) channel_->Send(call.worker->uid, call.call);
}

void Agents::Hear(const AgentChannel::News& news) {
  const auto slot = state_.slots.find(news.job);
  if (slot == state_.slots.end()) return;
  const auto found = slot->second.workers.find(news.pod_uid);
  if (found == slot->second.workers.end()) return;
  const Time now = kube::WallTime();
  const Time heard = now - std::chrono::floor<Duration>(kube::Clock::now() - news.received);
  AgentSight& sight = engine::EditAgent(found->second);
  if (news.report) TakeReport(*news.report, *found->second, heard, sight);
  if (std::exchange(sight.contact, news.contact) == Contact::kAnswers) sight.silent_since = now;
  // Unlike the other calls, the same question may be asked again.
  if (news.contact == Contact::kAnswers && sight.call && sight.call->verb == channel::Verb::kStatus) sight.call.reset();
  state_.WakeJob(news.job);
}

}  // namespace shunter::manager
