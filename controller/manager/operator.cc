#include "manager/operator.h"

#include <fmt/core.h>
#include <malloc.h>
#include <sched.h>

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "api/codec/codec.h"
#include "base/version.h"
#include "kube/election/leader_elector.h"
#include "log/log.h"
#include "manager/api_resources.h"
#include "manager/http_server.h"
#include "manager/preflight.h"
#include "manager/reconciler.h"
#include "manager/report/publisher.h"
#include "manager/stop_signals.h"
#include "manager/watches.h"

namespace shunter::manager {
namespace {

constexpr Seconds kDrainTimeout{5};
constexpr Seconds kLoopTimeout{10};
constexpr Seconds kCatchUpPause{1};

// The life of the process: checks, caches, the lease, reconciling, and the way out.
class Operator {
 public:
  explicit Operator(const OperatorOptions& options)
      : options_(options),
        signals_([this] { loop_.Post([this] { Drain(); }); }),
        client_(options.connection,
                {.observer = [this](std::string_view method, int code,
                                    kube::Clock::duration took) { metrics_.ObserveRequest(method, code, took); },
                 .may_write = [this] { return MayWrite(); }}),
        dispatcher_(client_, loop_,
                    {.max_in_flight = static_cast<size_t>(options.config.max_concurrent_writes),
                     .max_in_flight_in_backlog = static_cast<size_t>(options.config.max_concurrent_writes_in_backlog),
                     .gate = [this] { return MayWrite(); }}),
        reconciler_(options.config, loop_, dispatcher_, metrics_) {}

  Result<void> Run() {
    if (auto serving = Serve(); !serving) return serving;
    log::Info("starting", {{"version", kVersion}, {"server", options_.connection.server}});
    loop_.SetIdleHandler([this] { OnIdle(); });
    background_ = std::jthread([this](const std::stop_token& stop) { Check(stop); });
    loop_.Run();
    ready_ = false;
    stopped_.request_stop();
    // A write that is still under way could land after a successor has begun, so then the Lease is left to run out.
    if (elector_ && outcome_ && dispatcher_.in_flight() == 0) elector_->Release();
    if (outcome_) log::Info("stopped");
    return outcome_;
  }

 private:
  enum class Stage : uint8_t { kChecking, kSyncing, kStandby, kLeading, kDraining };

  bool MayWrite() const { return !elector_ || elector_->MayWrite(); }

  Result<void> Serve() {
    const HttpServer::Routes metrics = {{"/metrics", [this] { return Scrape(); }}};
    const HttpServer::Routes health = {
        {"/healthz",
         [this] {
           return OnLoop([] {}) ? HttpReply{200, "ok\n"} : HttpReply{500, "the event loop does not answer\n"};
         }},
        {"/readyz",
         [this] { return ready_ ? HttpReply{200, "ok\n"} : HttpReply{503, "the caches are not synced\n"}; }}};
    if (auto started = Listen("--metrics-bind-address", options_.metrics_address, metrics); !started) return started;
    return Listen("--health-probe-bind-address", options_.health_address, health);
  }

  Result<void> Listen(std::string_view flag, const std::string& address, const HttpServer::Routes& routes) {
    if (address == "0") return {};
    auto server = HttpServer::Start(address, routes);
    if (!server) return Error(fmt::format("{}: {}", flag, server.error()));
    log::Info("listening", {{"path", routes.begin()->first}, {"port", (*server)->port()}});
    servers_.push_back(std::move(*server));
    return {};
  }

  // Runs `task` on the loop thread once its batch has had its tick, and waits. It may still run after a false return,
  // so it must own what it uses.
  bool OnLoop(std::function<void()> task) {
    struct Signal {
      std::mutex mutex;
      std::condition_variable_any changed;
      bool done = false;
    };
    const auto signal = std::make_shared<Signal>();
    auto run = [task = std::move(task), signal] {
      task();
      const std::scoped_lock lock(signal->mutex);
      signal->done = true;
      signal->changed.notify_all();
    };
    loop_.Post([this, run = std::move(run)] { after_tick_.emplace_back(run); });
    std::unique_lock lock(signal->mutex);
    return signal->changed.wait_for(lock, stopped_.get_token(), kLoopTimeout, [&] { return signal->done; });
  }

  HttpReply Scrape() {
    const auto stats = std::make_shared<std::optional<ClusterStats>>();
    const bool counted = OnLoop([this, stats] {
      if (stage_ != Stage::kLeading || !MayWrite()) return;

      *stats = ClusterStats::Of(reconciler_.engine().snapshot());
    });
    return counted ? HttpReply{200, metrics_.Scrape(*stats)} : HttpReply{503, "the event loop does not answer\n"};
  }

  void Check(const std::stop_token& stop) {
    Needs needs{.runtimes = options_.config.runtimes};
    if (options_.leader_elect) needs.lease_namespace = options_.connection.default_namespace;
    loop_.Post([this, checked = Preflight(client_, needs, stop)] {
      if (stage_ != Stage::kChecking) return;
      if (!checked) return Fail(checked.error());
      stage_ = Stage::kSyncing;
      watches_.emplace(client_, loop_, reconciler_.engine());
    });
  }

  void OnIdle() {
    if (stage_ == Stage::kSyncing && watches_->synced()) OnSynced();
    if (stage_ == Stage::kLeading) {
      reconciler_.RunDue();
      publisher_.Update(reconciler_.engine().snapshot());
    }
    if (stage_ == Stage::kStandby) reconciler_.engine().StandBy();
    for (const auto& task : std::exchange(after_tick_, {})) task();
    if (stage_ == Stage::kDraining && dispatcher_.idle()) loop_.Stop();
  }

  void OnSynced() {
    malloc_trim(0);  // The first lists leave much free memory behind.
    ready_ = true;
    if (!options_.leader_elect) return Lead();
    stage_ = Stage::kStandby;
    const std::string& ns = options_.connection.default_namespace;
    log::Info("waiting for the lease", {{"lease", ns + "/shunter"}});
    elector_.emplace(
        options_.connection,
        kube::LeaderOptions{
            .ns = ns,
            .name = "shunter",
            .on_started = [this] { loop_.Post([this] { CatchUp(); }); },
            .on_lost = [this] { loop_.Post([this] { Fail("lost the lease, and another replica may lead now"); }); },
            .on_failure =
                [](const kube::Response& response) {
                  if (!response.IsUnreachable())
                    log::Warn("cannot take or renew the lease", {{"error", response.message}});
                }});
    elector_->Start();
  }

  // The watch may not have shown the last leader's final writes. On an older status its newest pods would look stale,
  // and the seats that it planned would look free.
  void CatchUp() {
    background_ = std::jthread([this](const std::stop_token& stop) {
      for (bool current = false; !current;) {
        current = RefreshJobs(stop);
        if (!current && !kube::Sleep(kCatchUpPause, stop)) return;
      }
      loop_.Post([this] {
        if (stage_ == Stage::kStandby) Lead();
      });
    });
  }

  // False if the listing failed, or held a plan of a job that the watch has yet to show.
  bool RefreshJobs(const std::stop_token& stop) {
    const auto behind = std::make_shared<bool>(false);
    const auto refresh = [this, behind](const nlohmann::json& object) {
      loop_.Post([this, behind, job = std::make_shared<const api::TrainJob>(api::DecodeTrainJob(object))] {
        if (!reconciler_.engine().Refresh(job)) *behind = true;
      });
    };
    return client_.List(resource::TrainJobs(), "", {}, refresh, stop).response.ok() && OnLoop([] {}) && !*behind;
  }

  void Lead() {
    stage_ = Stage::kLeading;
    reconciler_.engine().BeginLeading();
    log::Info("leading", {{"nodes", reconciler_.engine().snapshot().cluster.cache.nodes().size()}});
  }

  // Takes no new decision, and lets the calls under way finish.
  void Drain() {
    log::Info("stopping");
    stage_ = Stage::kDraining;
    ready_ = false;
    loop_.After(kDrainTimeout, [this] { loop_.Stop(); });
  }

  void Fail(std::string error) {
    outcome_ = Error(std::move(error));
    stage_ = Stage::kDraining;
    loop_.Stop();
  }

  const OperatorOptions& options_;
  Stage stage_ = Stage::kChecking;
  Result<void> outcome_;
  std::atomic<bool> ready_ = false;
  std::stop_source stopped_;
  std::vector<kube::EventLoop::Task> after_tick_;
  // Each may use those before it.
  Metrics metrics_;
  kube::EventLoop loop_;
  StopSignals signals_;
  std::optional<kube::LeaderElector> elector_;
  kube::Client client_;
  kube::Dispatcher dispatcher_;
  Reconciler reconciler_;
  Publisher publisher_{options_.config.public_text, loop_, dispatcher_};

  std::optional<Watches> watches_;
  std::jthread background_;
  std::vector<std::unique_ptr<HttpServer>> servers_;
};

}  // namespace

Result<void> RunOperator(const OperatorOptions& options) {
  // Each thread would otherwise keep a heap of its own, and the free memory in it.
  mallopt(M_ARENA_MAX, 2);
  // Fast bins would fill with the pieces of each parsed object, and be merged again for the next buffer.
  mallopt(M_MXFAST, 0);
  // Under SCHED_BATCH a woken thread does not preempt its waker, which saves a third of the context switches. Threads
  // inherit it, and a sandbox that refuses it loses only that. A policy that the administrator chose stays.
  const sched_param no_priority{};
  if (sched_getscheduler(0) == SCHED_OTHER) sched_setscheduler(0, SCHED_BATCH, &no_priority);
  return Operator(options).Run();
}

}  // namespace shunter::manager
