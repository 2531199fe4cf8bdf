#include "support/agent_host.h"

#include <algorithm>
#include <csignal>
#include <fstream>
#include <nlohmann/json.hpp>

#include "base/digest.h"
#include "base/text.h"
#include "support/wait.h"

namespace shunter::test {
namespace {

constexpr std::string_view kMounts = "/.shunter";
constexpr Duration kExitCheckInterval{50};

// "metadata.uid", or "metadata.labels['key']".
std::string FieldOf(const sim::Pod& pod, const std::string& path) {
  const size_t bracket = path.find("['");
  if (bracket == std::string::npos) return pod.object[path].text();
  return pod.object[path.substr(0, bracket)].Key(path.substr(bracket + 2, path.size() - bracket - 4)).text();
}

}  // namespace

void Trainer::Exit(int code) const {
  if (sigqueue(pid, SIGUSR1, {.sival_int = code}) != 0) Fail("the trainer has already ended");
}

bool Trainer::IsAlive() const { return kill(pid, 0) == 0; }

AgentHost::AgentHost(const kube::Connection& connection, sim::Kubelet& kubelet, std::filesystem::path folder)
    : kubelet_(kubelet),
      folder_(std::move(folder)),
      watch_(connection, [this](const auto& old, const auto& now, const auto& /*final_state*/) {
        if (now) return Sync(*now);
        if (const auto gone = containers_.find(old->uid); gone != containers_.end() && gone->second.agent) {
          gone->second.agent->Signal(SIGKILL);
        }
      }) {
  std::filesystem::create_directories(folder_);
  kubelet_.HoldDeletion({.with_agent = true});
  watch_.Start();
  watch_.Run([this] { ReportExits(); });
}

std::vector<std::string> AgentHost::TrainerCommand() const {
  return {std::filesystem::path(kAgentBinary).replace_filename("stand-in-trainer"), folder_ / "trainers"};
}

std::vector<Trainer> AgentHost::Trainers() const {
  std::vector<Trainer> trainers;
  std::ifstream file(folder_ / "trainers");
  Trainer trainer;
  for (int64_t time = 0; file >> trainer.rank >> trainer.attempt >> trainer.pid >> time >> trainer.overlapped;) {
    trainer.started = std::chrono::steady_clock::time_point(std::chrono::nanoseconds(time));
    trainers.push_back(trainer);
  }
  return trainers;
}

std::vector<Trainer> AgentHost::AwaitTrainers(int attempt, size_t count, std::source_location where) const {
  std::vector<Trainer> trainers;
  const auto have_started = [&] {
    trainers = Trainers();
    std::erase_if(trainers, [&](const Trainer& trainer) { return trainer.attempt != attempt; });
    return trainers.size() >= count;
  };
  Eventually(have_started, kPatience, where);
  if (trainers.size() > count) Fail("a trainer started twice in one attempt", where);
  std::ranges::sort(trainers, {}, &Trainer::rank);
  return trainers;
}

void AgentHost::BlockChannel() {
  watch_.Run([this] { blocked_ = true; });
}

pid_t AgentHost::AgentOf(const sim::Pod& pod) {
  pid_t agent = 0;
  watch_.Run([&] { agent = containers_.at(pod.uid).agent->pid(); });
  return agent;
}

void AgentHost::Signal(const sim::Pod& pod, int signal) {
  watch_.Run([&] { containers_.at(pod.uid).agent->Signal(signal); });
}

std::string AgentHost::Log(const sim::Pod& pod) {
  std::string log;
  watch_.Run([&] { log = containers_.at(pod.uid).agent->out() + containers_.at(pod.uid).agent->err(); });
  return log;
}

void AgentHost::Sync(const sim::Pod& pod) {
  if (pod.agent_mode().empty()) return;
  Container& container = containers_[pod.uid];
  if (pod.trainer_runs()) {
    std::filesystem::create_directories(folder_ / pod.uid / "work");
    std::filesystem::create_directories(folder_ / pod.uid / "pod");
    std::ofstream(folder_ / pod.uid / "pod/mode") << pod.agent_mode();
    if (!container.agent) Launch(pod, container);
    if (pod.deleting && !std::exchange(container.stopping, true)) container.agent->Signal(SIGTERM);
    return;
  }
  if (container.agent) container.agent->Signal(SIGKILL);
  if (pod.deleting && !std::exchange(container.released, true)) kubelet_.ReleaseDeletion({.name = pod.name});
}

void AgentHost::Launch(const sim::Pod& pod, Container& container) {
  std::vector<std::string> command = {"env", "-i"};
  for (const sim::Value& variable : pod.trainer()["env"].items()) {
    command.push_back(variable["name"].text() + "=" + ValueOf(pod, variable));
  }
  command.push_back("SHUNTER_AGENT_ADDRESS=" + (blocked_ ? sim::NewLoopbackAddress() : FieldOf(pod, "status.podIP")));
  for (const sim::Value& word : pod.trainer()["command"].items()) {
    command.push_back(word.text().starts_with(kMounts) ? kAgentBinary : word.text());
  }
  container.agent = std::make_unique<Process>(command);
}

std::string AgentHost::ValueOf(const sim::Pod& pod, const sim::Value& variable) {
  if (const sim::Value field = variable["valueFrom.fieldRef.fieldPath"]; field.exists())
    return FieldOf(pod, field.text());
  if (const sim::Value secret = variable["valueFrom.secretKeyRef"]; secret.exists()) {
    const kube::Resource secrets{.version = "v1", .plural = "secrets"};
    const kube::Response response = watch_.client().Call({.path = secrets.ObjectPath(pod.ns, secret["name"].text())});
    return DecodeBase64(sim::Value(nlohmann::json::parse(response.body))["data"].Key(secret["key"].text()).text())
        .value_or("");
  }
  const std::string value = variable["value"].text();
  return value.starts_with(kMounts) ? (folder_ / pod.uid).string() + value.substr(kMounts.size()) : value;
}

void AgentHost::ReportExits() {
  for (auto& [uid, container] : containers_) {
    const auto pod = container.agent && !container.agent->Running() ? watch_.pods().Find(uid) : nullptr;
    const auto patch = pod ? sim::ExitPatch(*pod, {.code = container.agent->Wait()}, kube::WallTime()) : std::nullopt;
    if (!patch) continue;
    // One that fails is sent again next time.
    watch_.client().Call({.method = "PATCH",
                          .path = sim::PodResource().ObjectPath(pod->ns, pod->name, "status"),
                          .body = *patch,
                          .content_type = kube::kMergePatch});
  }
  watch_.loop().After(kExitCheckInterval, [this] { ReportExits(); });
}

}  // namespace shunter::test
