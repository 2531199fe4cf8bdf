#pragma once

#include <atomic>
#include <functional>
#include <stop_token>

#include "api/worker.h"
#include "base/result.h"
#include "kube/client.h"

namespace shunter::cli {

// A job's pod, and the container whose log is the pod's.
struct LogSource {
  api::Worker worker;
  std::string container;

  bool HasEnded() const { return worker.exit || worker.terminal; }
};

// Nothing for any other pod.
std::optional<LogSource> DecodeLogSource(const nlohmann::json& pod);

// Gives `print` each line once, whatever becomes of the connection. It goes on until it has read to the end with
// `ended` set. An error says why some lines may be missing.
Result<void> ReadLog(kube::Client& client, const LogSource& source, const std::atomic<bool>& ended,
                     const std::function<void(const std::vector<std::string>&)>& print,
                     const std::stop_token& stop = {});

}  // namespace shunter::cli
