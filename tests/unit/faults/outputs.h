#pragma once

#include <fmt/core.h>

#include <string>

#include "base/text.h"
#include "sim/pod_step.h"

// What failing containers and their runtimes say.
namespace shunter::faults {

inline constexpr const char* kEccError = "RuntimeError: CUDA error: uncorrectable ECC error encountered";
inline constexpr const char* kPeerGone = "RuntimeError: [pair.cc:534] Connection closed by peer [10.0.0.2]:4711";
inline constexpr const char* kFullVolume = R"(Usage of EmptyDir volume "scratch" exceeds the limit "1Mi". )";

inline std::string Traceback(int rank, const std::string& exception) {
  return fmt::format("{0} Traceback (most recent call last):\n{0}   File \"train.py\", line 9\n{0} {1}\n",
                     fmt::format("[rank{}]:", rank), exception);
}

// The log of a container in which a script wrote `output` and then ended with the code, or with -9 on that signal.
inline std::string TorchrunLog(int rank, int code, const std::string& output = "") {
  std::string log = output + fmt::format(
                                 "E1231 12:00:00 1 torch/distributed/elastic/multiprocessing/api.py:984] failed "
                                 "(exitcode: {}) local_rank: 0 (pid: 7)\nTraceback (most recent call last):\n",
                                 code);
  // So many that the script's output is not in the termination message.
  for (int frame = 0; frame < 30; ++frame)
    log += "  File \"torch/distributed/run.py\", line 1, in run\n    run(args)\n";
  return log + fmt::format(
                   "    raise ChildFailedError(\ntorch.distributed.elastic.multiprocessing.errors.ChildFailedError: \n"
                   "==========\ntrain.py FAILED\n----------\nRoot Cause (first observed failure):\n[0]:\n"
                   "  rank      : {} (local_rank: 0)\n  exitcode  : {} (pid: 7)\n  error_file: <N/A>\n"
                   "  traceback : {}\n==========\n",
                   rank, code, code < 0 ? "Signal 9 (SIGKILL) received by PID 7" : "To enable traceback see: the docs");
}

inline sim::Exit ExitAfter(const std::string& log) { return {.code = 1, .message = std::string(Tail(log, 2048))}; }

}  // namespace shunter::faults
