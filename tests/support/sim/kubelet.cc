#include "sim/kubelet.h"

#include <fmt/core.h>

#include <atomic>
#include <random>

namespace shunter::sim {
namespace {

constexpr Duration kRetryDelay(250);

bool Matches(const PodMatch& match, const Pod& pod) {
  return (match.node.empty() || match.node == pod.node) && (match.job.empty() || match.job == pod.job) &&
         (!match.rank || match.rank == pod.rank) && (match.name.empty() || match.name == pod.name) &&
         (!match.with_agent || !pod.agent_mode().empty());
}

std::string Address(int index) { return fmt::format("10.244.{}.{}", index / 250 % 256, index % 250 + 1); }

kube::Request RequestFor(const Pod& pod, const PodStep& step) {
  if (step.remove) {
    return {.method = "DELETE",
            .path = PodResource().ObjectPath(pod.ns, pod.name),
            .body = R"({"gracePeriodSeconds": 0, "preconditions": {"uid": ")" + pod.uid + "\"}}"};
  }
  return {.method = "PATCH",
          .path = PodResource().ObjectPath(pod.ns, pod.name, "status"),
          .body = step.patch,
          .content_type = kube::kMergePatch};
}

}  // namespace

std::string NewLoopbackAddress() {
  static std::atomic<unsigned> next = std::random_device()() / 2;
  const unsigned index = next++;
  return fmt::format("127.{}.{}.{}", index / (254 * 256) % 254 + 1, index / 254 % 256, index % 254 + 1);
}

Kubelet::Kubelet(const kube::Connection& connection)
    : watch_(connection, [this](const auto& old, const auto& now, const auto& /*final_state*/) {
        if (now) {
          Sync(now->uid);
        } else {
          progress_.erase(old->uid);
        }
      }) {
  watch_.Start();
}

void Kubelet::Adopt(const std::string& node) {
  watch_.Run([&] {
    nodes_.insert(node);
    SyncAll();
  });
}

void Kubelet::UsePodNetwork() {
  watch_.Run([this] { has_pod_network_ = true; });
}

template <typename T>
void Kubelet::Set(const PodMatch& pods, T Behaviour::* field, T value) {
  watch_.Run([&] {
    rules_.emplace_back(pods, [=](Behaviour& behaviour) { behaviour.*field = value; });
    SyncAll();
  });
}

void Kubelet::HoldPending(const PodMatch& pods) { Set(pods, &Behaviour::hold_pending, true); }
void Kubelet::ReleasePending(const PodMatch& pods) { Set(pods, &Behaviour::hold_pending, false); }
void Kubelet::HoldDeletion(const PodMatch& pods) { Set(pods, &Behaviour::hold_deletion, true); }
void Kubelet::ReleaseDeletion(const PodMatch& pods) { Set(pods, &Behaviour::hold_deletion, false); }
void Kubelet::ExitOnSigterm(int code, const PodMatch& pods) { Set(pods, &Behaviour::sigterm_exit_code, code); }
void Kubelet::Reject(const PodMatch& pods) { Set(pods, &Behaviour::reject, true); }
void Kubelet::Silence(const std::string& node) { Set({.node = node}, &Behaviour::silent, true); }
void Kubelet::Revive(const std::string& node) { Set({.node = node}, &Behaviour::silent, false); }

Behaviour Kubelet::BehaviourOf(const Pod& pod) const {
  Behaviour behaviour;
  for (const auto& [match, change] : rules_) {
    if (Matches(match, pod)) change(behaviour);
  }
  return behaviour;
}

void Kubelet::SyncAll() {
  for (const auto& pod : watch_.pods().List()) Sync(pod->uid);
}

void Kubelet::Sync(const std::string& uid) {
  const auto pod = watch_.pods().Find(uid);
  if (!pod || !nodes_.contains(pod->node)) return;
  Progress& progress = progress_[uid];
  const std::string version = pod->object["metadata.resourceVersion"].text();
  if (progress.written_version == version) return;
  if (progress.address.empty()) {
    progress.address =
        has_pod_network_ || pod->agent_mode().empty() ? Address(addresses_given_++) : NewLoopbackAddress();
  }

  const Time now = kube::WallTime();
  const PodStep step = NextStep(*pod, BehaviourOf(*pod), progress.address, now);
  if (step.remove || !step.patch.empty()) {
    progress.written_version = version;
    Send(uid, RequestFor(*pod, step));
  } else if (step.wake) {
    watch_.loop().After(*step.wake - now, [this, uid] { Sync(uid); });
  }
}

void Kubelet::Send(const std::string& uid, kube::Request request) {
  watch_.client().Send(std::move(request), [this, uid, &loop = watch_.loop()](const kube::Response& response) {
    // In these cases the watch brings the next version.
    if (response.ok() || response.IsConflict() || response.IsNotFound()) return;
    loop.After(kRetryDelay, [this, uid] {
      if (progress_.contains(uid)) progress_[uid].written_version.clear();
      Sync(uid);
    });
  });
}

}  // namespace shunter::sim
