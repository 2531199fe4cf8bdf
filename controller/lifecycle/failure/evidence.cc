#include "lifecycle/failure/evidence.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "base/text.h"

namespace shunter::lifecycle {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr size_t kMaxScriptOutput = 1400;
constexpr size_t kMaxRootCause = 500;
constexpr std::string_view kTraceback = "Traceback (most recent call last):";
constexpr std::string_view kChildFailed = "torch.distributed.elastic.multiprocessing.errors.ChildFailedError";

// All signs are in lower case.

// From CUDA, NVML, the NVIDIA driver and ROCm. Errors that a bug can cause too, such as an illegal access, are not
// here.
constexpr auto kHardwareSigns = std::to_array<std::string_view>(
    {"uncorrectable ecc error", "uncorrectable nvlink error", "eccuncorrectable", "ecc_uncorrectable",
     "nvlinkuncorrectable", "nvlink_uncorrectable", "over nvlink or a hardware error", "fallen off the bus",
     "gpu is lost", "gpu requires reset", "unable to determine the device handle", "failed to initialize nvml",
     "system not yet initialized", "eccnotcorrectable", "hw exception by gpu"});

// From Gloo, NCCL, PyTorch's store and rendezvous, JAX and MPI.
constexpr auto kPeerSigns = std::to_array<std::string_view>(
    {"connection closed by", "connection reset by peer", "broken pipe", "ncclremoteerror", "remote process exited",
     "watchdog caught collective operation timeout", "nccl communicator was aborted", "distnetworkerror",
     "diststoreerror", "rendezvousconnectionerror", "rendezvousclosederror", "rendezvoustimeouterror",
     "timed out waiting", "jax distributed service detected fatal errors", "lost communication with a remote daemon"});

constexpr auto kNodeStartSigns =
    std::to_array<std::string_view>({"nvidia-container", "nvidia-ctk", "nvidia-cdi-hook", "/dev/nvidia", "nvml",
                                     "cdi device", "running prestart hook", "running hook #"});
constexpr auto kJobStartSigns = std::to_array<std::string_view>(
    {"exec: ", "executable file", "exec format error", "no such file or directory", "permission denied", "chdir",
     "not a directory", "read-only file system", "argument list too long", "oom-killed", "unable to find user"});

// Where the first of the signs that the text has stands in it.
size_t Find(std::span<const std::string_view> signs, std::string_view text) {
  const std::string lower = Lower(text);
  for (const std::string_view sign : signs) {
    for (size_t at = lower.find(sign); at != kNowhere; at = lower.find(sign, at + 1)) {
      // In the plural it is a health check's count, as in "no uncorrectable ECC errors".
      if (lower[at + sign.size()] != 's') return at;
    }
  }
  return kNowhere;
}

size_t StartOfLine(std::string_view text, size_t at) { return text.rfind('\n', at) + 1; }

// The first word after the last `key`.
std::string_view WordAfter(std::string_view text, std::string_view key) {
  const size_t at = text.rfind(key);
  if (at == kNowhere) return {};
  text.remove_prefix(at + key.size());
  return text.substr(0, text.find_first_of(" \n"));
}

// PyTorch begins each line of an uncaught exception with "[rank3]: ". Returns that rank, and drops it from the line.
std::string_view TakeRank(std::string_view& line) {
  constexpr std::string_view kLead = "[rank";
  const size_t close = line.starts_with(kLead) ? line.find("]:") : kNowhere;
  if (close == kNowhere) return {};
  const std::string_view rank = line.substr(kLead.size(), close - kLead.size());
  line.remove_prefix(close + 2);
  if (line.starts_with(' ')) line.remove_prefix(1);
  return rank;
}

// What comes before torchrun's own report, which is a line of its log, a traceback and the summary.
std::string_view BeforeReport(std::string_view output) {
  if (const size_t logged = output.rfind("failed (exitcode: "); logged != kNowhere) {
    return output.substr(0, StartOfLine(output, logged));
  }
  if (const size_t raised = output.rfind("raise ChildFailedError("); raised != kNowhere) {
    const size_t traceback = output.rfind(kTraceback, raised);
    return output.substr(0, traceback == kNowhere ? 0 : traceback);
  }
  const size_t summary = std::min(output.rfind(kChildFailed), output.rfind("Root Cause"));
  return output.substr(0, summary == kNowhere ? 0 : summary);
}

// The part of the output that is the script's.
std::string_view ScriptPart(std::string_view output) {
  const auto summary = SummaryIn(output);
  if (!summary) return output;
  return summary->has_traceback ? summary->root_cause : BeforeReport(output);
}

// The line that ends the last traceback, or else the last one that looks like an error.
std::string_view ExceptionIn(std::string_view output) {
  std::string_view raised;
  std::string_view error;
  bool in_traceback = false;
  for (std::string_view line : Split(output, '\n')) {
    TakeRank(line);
    const std::string_view name = line.substr(0, line.find(':'));
    if (line.ends_with(kTraceback)) {
      in_traceback = true;
    } else if (in_traceback && !name.empty() && name.find_first_of(" [") == kNowhere) {
      in_traceback = false;
      raised = line;
    } else if (line.contains("Error: ")) {
      error = line;
    }
  }
  return Trim(raised.empty() ? error : raised);
}

}  // namespace

std::optional<TorchrunSummary> SummaryIn(std::string_view output) {
  const size_t at = output.rfind("Root Cause (first observed failure):");
  if (at == kNowhere) return std::nullopt;
  std::string_view root_cause = output.substr(at);
  root_cause = root_cause.substr(0, root_cause.find("\n====="));
  const auto code = ParseInteger(WordAfter(root_cause, "exitcode  : "));
  if (!code || *code == 0 || *code < -127 || *code > 255) return std::nullopt;
  return TorchrunSummary{.exit_code = static_cast<int>(*code < 0 ? 128 - *code : *code),
                         .rank = WordAfter(root_cause, "rank      : "),
                         .root_cause = root_cause,
                         .has_traceback = root_cause.contains(kTraceback)};
}

std::string ScriptOutputIn(std::string_view log) {
  const size_t restart = log.rfind("shunter-agent: starting attempt");
  if (restart != kNowhere) log.remove_prefix(restart);
  const auto summary = SummaryIn(log);
  if (!summary) return "";
  const std::string_view before = BeforeReport(log);
  std::vector<std::string> lines;
  for (const std::string_view line : Split(before, '\n')) {
    std::string_view text = line;
    const std::string_view rank = TakeRank(text);
    const bool noise = text.starts_with("frame #") || text.contains("torch/distributed/elastic/") || Trim(text).empty();
    if (!noise && (rank.empty() || rank == summary->rank)) lines.emplace_back(Head(line, kMaxRootCause));
  }
  // It may be another rank's, or stand far above.
  const std::string_view hardware = Head(HardwareErrorIn(before), kMaxRootCause);
  std::string output(Tail(Join(lines, "\n"), kMaxScriptOutput));
  if (output.contains(hardware)) return output;
  return fmt::format("{}\n{}", hardware, Tail(output, kMaxScriptOutput - hardware.size() - 1));
}

std::string JoinOutput(std::string_view script_output, const TorchrunSummary& summary) {
  return fmt::format("{}\n{}:\n{}", script_output, kChildFailed, Head(summary.root_cause, kMaxRootCause));
}

std::string_view MostTellingLine(std::string_view output) {
  const auto summary = SummaryIn(output);
  const std::string_view script = ScriptPart(output);
  if (const std::string_view exception = ExceptionIn(script); !exception.empty()) return exception;
  if (const size_t signal = summary ? summary->root_cause.rfind("Signal ") : kNowhere; signal != kNowhere) {
    return summary->root_cause.substr(signal);
  }
  std::string_view last;
  for (const std::string_view line : Split(script, '\n')) {
    if (line.find_first_not_of("=-*_ \r") != kNowhere) last = Trim(line);
  }
  return last;
}

bool ShowsException(std::string_view output) { return !ExceptionIn(ScriptPart(output)).empty(); }

std::string_view HardwareErrorIn(std::string_view output) {
  const size_t at = Find(kHardwareSigns, output);
  if (at == kNowhere) return {};
  output.remove_prefix(StartOfLine(output, at));
  return Trim(output.substr(0, output.find('\n')));
}

bool ShowsLossOfPeer(std::string_view output) {
  std::string_view script = ScriptPart(output);
  // What came before the exception did not end the trainer.
  if (const std::string_view exception = ExceptionIn(script); !exception.empty()) {
    script.remove_prefix(script.rfind(exception));
  }
  return Find(kPeerSigns, script) != kNowhere;
}

StartFault StartFaultIn(std::string_view message) {
  // The job's command may have any name.
  if (message.contains("start container process: exec: ")) return StartFault::kJob;
  // The image needs a newer driver, which may be so on every node.
  if (message.contains("unsatisfied condition")) return StartFault::kUnknown;
  if (Find(kNodeStartSigns, message) != kNowhere) return StartFault::kNode;
  return Find(kJobStartSigns, message) != kNowhere ? StartFault::kJob : StartFault::kUnknown;
}

}  // namespace shunter::lifecycle
