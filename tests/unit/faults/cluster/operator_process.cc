#include "operator_process.h"

#include <fmt/core.h>

#include "manager/config.h"
#include "manager/reconciler.h"
#include "manager/watches.h"
#include "network.h"

namespace shunter::faults {
namespace {

const manager::Config& DefaultConfig() {
  static const manager::Config config = manager::ParseConfig("gpuFaults: {labels: [gpu-fault]}").value();
  return config;
}

}  // namespace

class OperatorProcess::Parts {
 public:
  Parts(Timeline& timeline, ApiServer& server, Agents& agents, Saboteur& saboteur)
      : timeline_(timeline),
        network_(new Network(timeline, server, saboteur, [this] { PlanBatch(); })),
        client_(std::unique_ptr<kube::Transport>(network_),
                {.take_chore = [this](kube::Chore chore) { network_->TakeChore(std::move(chore)); }}),
        dispatcher_(client_, loop_),
        reconciler_(DefaultConfig(), loop_, dispatcher_, metrics_, agents.Channel([this](std::function<void()> task) {
          loop_.Post(std::move(task));
          PlanBatch();
        })),

        watches_(client_, loop_, reconciler_.engine()) {
    loop_.SetIdleHandler([this] {
      if (!leading_ && !watches_.synced()) return;
      if (!std::exchange(leading_, true)) reconciler_.engine().BeginLeading();
      reconciler_.RunDue();
    });
  }

  void Kill() {
    dead_ = true;
    network_->Sever();
  }

  std::string DescribeCache() {
    std::string text;
    const manager::ClusterStats stats = manager::ClusterStats::Of(reconciler_.engine().snapshot());
    for (const auto& [flavor, totals] : stats.pools) {
      text += fmt::format("{}: {} free, {} guaranteed, {} spot; ", flavor.ToString(), totals.free, totals.guaranteed(),
                          totals.spot);
    }
    for (const auto& [key, slot] : reconciler_.engine().snapshot().cluster.slots) text += key + "; ";
    return text;
  }

 private:
  // The loop runs only when it would have woken by itself, so a wake-up that the operator forgets is missed.
  void PlanBatch() {
    const std::optional<Instant> due = loop_.NextDue();
    if (!due || !planned_.insert(std::max(*due, timeline_.now())).second) return;
    timeline_.At(*due, [this] {
      planned_.erase(timeline_.now());
      if (dead_) return;
      if (loop_.NextDue().value_or(Instant::max()) <= timeline_.now()) {
        loop_.Post([this] { loop_.Stop(); });
        loop_.Run();
      }
      PlanBatch();
    });
  }

  Timeline& timeline_;
  bool leading_ = false;
  bool dead_ = false;
  std::set<Instant> planned_;
  manager::Metrics metrics_;
  kube::EventLoop loop_;
  Network* const network_;  // The client owns it.
  kube::Client client_;
  kube::Dispatcher dispatcher_;
  manager::Reconciler reconciler_;

  manager::Watches watches_;
};

OperatorProcess::OperatorProcess(Timeline& timeline, ApiServer& server, Agents& agents, Saboteur& saboteur)
    : parts_(std::make_unique<Parts>(timeline, server, agents, saboteur)) {}

OperatorProcess::~OperatorProcess() = default;

void OperatorProcess::Kill() { parts_->Kill(); }

std::string OperatorProcess::DescribeCache() { return parts_->DescribeCache(); }

}  // namespace shunter::faults
