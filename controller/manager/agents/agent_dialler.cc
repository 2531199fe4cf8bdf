// AgentChannel over TCP: one thread serves every link.
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#include <array>
#include <map>
#include <mutex>
#include <set>
#include <span>
#include <thread>

#include "manager/agents/agent_channel.h"
#include "manager/agents/agent_link.h"

namespace shunter::manager {
namespace {

// Each worker takes a descriptor, and the usual soft limit is 1,024.
void RaiseDescriptorLimit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

class Dialler final : public AgentChannel {
 public:
  Dialler(kube::EventLoop& loop, Duration timeout, Listener listener)
      : loop_(loop), timeout_(timeout), listener_(std::move(listener)) {
    epoll_event event{.events = EPOLLIN, .data = {.ptr = nullptr}};
    epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, bell_.get(), &event);
  }

  void Open(Target target) override {
    if (!thread_.joinable()) {
      RaiseDescriptorLimit();
      thread_ = std::jthread([this](const std::stop_token& stop) { Run(stop); });
    }
    Post([this, target = std::move(target)] {
      const auto [link, added] = links_.try_emplace(target.pod_uid, target, epoll_.get(), timeout_);
      if (added) schedule_.emplace(link->second.due(), &link->second);
    });
  }

  void Close(const std::string& pod_uid) override {
    Post([this, pod_uid] {
      const auto link = links_.find(pod_uid);
      if (link == links_.end()) return;
      schedule_.erase({link->second.due(), &link->second});
      links_.erase(link);
    });
  }

  void Send(const std::string& pod_uid, const channel::Call& call) override {
    Post([this, pod_uid, call] {
      if (const auto link = links_.find(pod_uid); link != links_.end()) Touch(link->second, &AgentLink::Send, call);
    });
  }

 private:
  void Post(std::function<void()> task) {
    const std::scoped_lock lock(mutex_);
    if (tasks_.empty()) eventfd_write(bell_.get(), 1);
    tasks_.push_back(std::move(task));
  }

  void Run(const std::stop_token& stop) {
    const std::stop_callback ring(stop, [this] { eventfd_write(bell_.get(), 1); });
    std::array<epoll_event, 256> events{};
    while (!stop.stop_requested()) {
      const auto due = schedule_.empty() ? std::nullopt : std::optional(schedule_.begin()->first);
      const int count = epoll_wait(epoll_.get(), events.data(), events.size(), agent::MillisecondsUntil(due));
      bool rung = false;
      for (const epoll_event& event : std::span(events).first(static_cast<size_t>(std::max(count, 0)))) {
        auto* const link = static_cast<AgentLink*>(event.data.ptr);
        rung = rung || link == nullptr;
        if (link != nullptr) Touch(*link, &AgentLink::OnSocketEvent);
      }
      // After the events, which may name a link that a task closes.
      if (rung) RunTasks();
      // An answer that waits to be read is not late, as after a pause of this process.
      if (count != 0) continue;
      const Instant now = agent::Clock::now();
      while (!schedule_.empty() && schedule_.begin()->first <= now)
        Touch(*schedule_.begin()->second, &AgentLink::OnDue);
    }
  }

  void RunTasks() {
    eventfd_t rings = 0;
    eventfd_read(bell_.get(), &rings);
    std::unique_lock lock(mutex_);
    const auto tasks = std::exchange(tasks_, {});
    lock.unlock();
    for (const auto& task : tasks) task();
  }

  template <typename Method, typename... Arguments>
  void Touch(AgentLink& link, Method method, const Arguments&... arguments) {
    schedule_.erase({link.due(), &link});
    (link.*method)(arguments...);
    schedule_.emplace(link.due(), &link);
    auto news = link.TakeNews();
    if (!news) return;
    const std::scoped_lock lock(mutex_);
    if (news_.empty()) loop_.Post(lifetime_.Guard([this] { Deliver(); }));
    const std::string pod_uid = news->pod_uid;
    news_.insert_or_assign(pod_uid, std::move(*news));
  }

  void Deliver() {
    std::unique_lock lock(mutex_);
    const auto delivered = std::exchange(news_, {});
    lock.unlock();
    for (const auto& [pod_uid, news] : delivered) listener_(news);
  }

  kube::EventLoop& loop_;
  const Duration timeout_;
  const Listener listener_;
  const agent::Descriptor epoll_{epoll_create1(EPOLL_CLOEXEC)};
  const agent::Descriptor bell_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  kube::Lifetime lifetime_;

  // The thread's own.
  std::map<std::string, AgentLink> links_;
  std::set<std::pair<Instant, AgentLink*>> schedule_;

  std::mutex mutex_;  // Guards the next two.
  std::vector<std::function<void()>> tasks_;
  std::map<std::string, News> news_;  // Only the latest of each, so a busy loop costs no memory.

  std::jthread thread_;  // Last, so that it ends first.
};

}  // namespace

AgentChannelMaker DialAgents(kube::EventLoop& loop, Duration timeout) {
  return [&loop, timeout](AgentChannel::Listener listener) {
    return std::make_unique<Dialler>(loop, timeout, std::move(listener));
  };
}

}  // namespace shunter::manager
