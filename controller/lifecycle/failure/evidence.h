#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// What a trainer's output tells of its failure.
namespace shunter::lifecycle {

// torchrun exits 1 for any failure of a script, and ends its output with a summary of it.
struct TorchrunSummary {
  int exit_code = 0;  // The script's. For a signal it is 128 and the signal's number, as in a shell.
  std::string_view rank;
  std::string_view root_cause;
  bool has_traceback = false;  // Only a script that uses torch's `record` gets one there.
};
std::optional<TorchrunSummary> SummaryIn(std::string_view output);

// The last that the failed script itself wrote, from the log of a container that ran torchrun.
std::string ScriptOutputIn(std::string_view log);
// That, followed by the root cause from torchrun's summary. It is no longer than a termination message.
std::string JoinOutput(std::string_view script_output, const TorchrunSummary& summary);

// The exception, or else the last error or the last line. It may be empty.
std::string_view MostTellingLine(std::string_view output);
bool ShowsException(std::string_view output);
// The line that tells of a broken GPU, link or driver, or empty text.
std::string_view HardwareErrorIn(std::string_view output);
// Whether the trainer only lost touch with a peer.
bool ShowsLossOfPeer(std::string_view output);

// Whose fault it is that the container runtime could not start a container.
enum class StartFault : uint8_t { kNode, kJob, kUnknown };
StartFault StartFaultIn(std::string_view message);

}  // namespace shunter::lifecycle
