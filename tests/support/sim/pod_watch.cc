#include "sim/pod_watch.h"

#include <future>
#include <nlohmann/json.hpp>
#include <utility>

namespace shunter::sim {

PodWatch::PodWatch(const kube::Connection& connection, OnChange on_change)
    : client_(connection, {.log_outages = false}),
      pods_(client_, loop_,
            {.source = {.resource = PodResource(), .first_backoff = Duration(100), .max_backoff = Seconds(1)},
             .key_by = kube::KeyBy::kUid,
             .decode = [](const nlohmann::json& object) { return Pod::From(Value(object)); },
             .on_change = std::move(on_change)}),
      thread_([this] { loop_.Run(); }) {}

PodWatch::~PodWatch() { loop_.Stop(); }

void PodWatch::Start() {
  Run([this] { pods_.Start(); });
}

void PodWatch::Run(const std::function<void()>& task) {
  const auto packaged = std::make_shared<std::packaged_task<void()>>(task);
  std::future<void> done = packaged->get_future();
  loop_.Post([packaged] { (*packaged)(); });
  done.get();
}

}  // namespace shunter::sim
