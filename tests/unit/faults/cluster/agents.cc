#include "agents.h"

#include <fmt/core.h>

#include "lifecycle/step.h"

namespace shunter::faults {
namespace {

using api::Contact;

constexpr Duration kAgentLatency{4};
constexpr int kKilled = 137;

std::string RoleOf(const sim::Pod& pod) {
  return pod.object["metadata.labels"].Key("batch.kubernetes.io/job-name").text();
}

}  // namespace

// As the real channel, but that it gives a link's state at each probe, and needs no second dial to learn it.
class Agents::Lines : public manager::AgentChannel {
 public:
  Lines(Agents& agents, Listener tell) : agents_(agents), tell_(std::move(tell)) {}

  void Open(Target target) override {
    const auto link = agents_.links_[target.pod_uid] = std::make_shared<Link>(target.job, tell_);
    Send(target.pod_uid, {});
    agents_.Probe(target.pod_uid, link);
  }
  void Close(const std::string& pod_uid) override { agents_.links_.erase(pod_uid); }
  void Send(const std::string& pod_uid, const channel::Call& call) override {
    agents_.Soon([&agents = agents_, pod_uid, call] { agents.Deliver(pod_uid, call); });
  }

 private:
  Agents& agents_;
  const Listener tell_;
};

Agents::Agents(Timeline& timeline, ApiServer& server, Nodes& nodes) : timeline_(timeline), nodes_(nodes) {
  server.Observe([this](const ApiServer::Change& change) { OnChange(change); });
}

manager::AgentChannelMaker Agents::Channel(std::function<void(std::function<void()>)> post) {
  return [this, post = std::move(post)](const manager::AgentChannel::Listener& listener) {
    return std::make_unique<Lines>(*this, [=](const auto& news) { post([=] { listener(news); }); });
  };
}

void Agents::Soon(Timeline::Task task) { timeline_.After(timeline_.UpTo(kAgentLatency), std::move(task)); }

void Agents::OnChange(const ApiServer::Change& change) {
  if (change.plural != "pods") return;
  const sim::Pod pod = sim::Pod::From(change.object);
  if (pod.agent_mode().empty()) return;
  if (change.type == "DELETED" || !pod.trainer_runs()) {
    agents_.erase(pod.uid);
    return;
  }
  const auto [entry, is_new] =
      agents_.try_emplace(pod.uid, pod, agent::State{.attempt = std::stoi(pod.Env(channel::kAttemptVariable))});
  Agent& agent = entry->second;
  agent.pod = pod;
  agent.state.stopping = pod.deleting;
  if (is_new) NoteStart(agent);
  if (blocked && agent.state.code && pod.agent_mode() == channel::kDetached) EndContainer(pod.uid);
}

void Agents::NoteStart(Agent& agent) {
  const std::string name = fmt::format("the trainer of rank {} in attempt {}", *agent.pod.rank, agent.state.attempt);
  timeline_.Trace([&] { return "agent: starts " + name; });
  ++starts_[name];
  agent.quiet_since.reset();
  for (const auto& [uid, other] : agents_) {
    if (!other.state.alive || nodes_.silent.contains(other.pod.node) || RoleOf(other.pod) != RoleOf(agent.pod))
      continue;
    if (other.state.attempt < agent.state.attempt) {
      breaches_.push_back(name + " started beside an older one in " + other.pod.name);
    }
  }
}

void Agents::ExitTrainer(const sim::Pod& pod, int code, const std::string& output) {
  if (agents_.contains(pod.uid)) agents_.at(pod.uid).output = output;
  EndProcesses(pod.uid, code);
  if (blocked && agents_.at(pod.uid).pod.agent_mode() == channel::kDetached) EndContainer(pod.uid);
}

void Agents::TellProgress(const sim::Pod& pod, const std::string& status) {
  agents_.at(pod.uid).progress = status;
  Report(pod.uid);
}

void Agents::Stall() {
  for (auto& [uid, agent] : agents_) agent.quiet_since = timeline_.now();
}

void Agents::EndProcesses(const std::string& uid, int code) {
  const auto found = agents_.find(uid);
  if (found == agents_.end() || !found->second.state.alive) return;
  Agent& agent = found->second;
  agent.state.NoteExit(code);
  agent.state.alive = false;
  agent.ended = timeline_.now();
  Report(uid);
}

void Agents::EndContainer(const std::string& uid) {
  Soon([this, uid] {
    if (const auto agent = agents_.find(uid); agent != agents_.end()) {
      nodes_.Exit(sim::Pod(agent->second.pod), *agent->second.state.code);
    }
  });
}

Contact Agents::ContactWith(const std::string& uid) const {
  const auto agent = agents_.find(uid);
  if (blocked || agent == agents_.end() || nodes_.silent.contains(agent->second.pod.node)) return Contact::kUnreachable;
  return agent->second.frozen ? Contact::kMute : Contact::kAnswers;
}

// A call that was sent arrives even if its operator has died since.
void Agents::Deliver(const std::string& uid, const channel::Call& call) {
  if (ContactWith(uid) != Contact::kAnswers) return;
  Agent& agent = agents_.at(uid);
  const agent::Order order = Obey(call, agent.state);
  // The signal goes out at once, so it cannot hit a trainer that starts later.
  if (order == agent::Order::kKill && agent.state.alive)
    Soon([this, uid, attempt = agent.state.attempt] {
      if (agents_.contains(uid) && agents_.at(uid).state.attempt == attempt) EndProcesses(uid, kKilled);
    });
  if (order == agent::Order::kStart) NoteStart(agent);
  if (order == agent::Order::kExit && !agent.defiant) EndContainer(uid);
  Report(uid);
}

void Agents::Probe(const std::string& uid, const std::weak_ptr<Link>& link) {
  timeline_.After(lifecycle::Timings().agent_timeout, [this, uid, link] {
    const auto open = link.lock();
    if (!open) return;
    const Contact contact = ContactWith(uid);
    if (std::exchange(open->contact, contact) != contact) open->tell({open->job, uid, contact});
    Probe(uid, link);
  });
}

void Agents::Report(const std::string& uid) {
  if (!links_.contains(uid) || ContactWith(uid) != Contact::kAnswers) return;
  const Agent& agent = agents_.at(uid);
  const auto since = [this](Instant then) { return std::chrono::floor<Duration>(timeline_.now() - then); };
  channel::Report report{.attempt = agent.state.attempt,
                         .fence = agent.state.fence,
                         .alive = agent.state.alive,
                         .since_activity = since(agent.quiet_since.value_or(timeline_.now()))};
  report.progress = agent.progress;
  if (agent.state.own_exit) {
    report.exit_code = agent.state.code;
    report.since_exit = since(agent.ended);
    report.output = agent.output;
  }
  Link& link = *links_.at(uid);
  link.contact = Contact::kAnswers;
  link.tell({link.job, uid, link.contact, report, timeline_.now()});
}

}  // namespace shunter::faults
