#include "kube/connection/exec_plugin.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <nlohmann/json.hpp>
#include <system_error>

#include "base/text.h"
#include "kube/clock.h"
#include "kube/connection/environment.h"
#include "kube/json.h"

namespace shunter::kube {
namespace {

constexpr size_t kMaxOutputBytes = size_t{1} << 20U;
constexpr int kPollMilliseconds = 10;

std::vector<char*> Pointers(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> EnvironmentOf(const ExecPlugin& plugin) {
  auto variables = plugin.env;
  variables.merge(OriginalEnvironment());
  std::vector<std::string> entries;
  entries.reserve(variables.size());
  for (const auto& [name, value] : variables) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

Result<pid_t> Spawn(const ExecPlugin& plugin, int output) {
  std::vector<std::string> arguments = plugin.args;
  arguments.insert(arguments.begin(), plugin.command);
  std::vector<std::string> environment = EnvironmentOf(plugin);

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
  // A process that waits for signals on one thread has them blocked on this one.
  sigset_t no_signals;
  sigemptyset(&no_signals);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &no_signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

  pid_t child = 0;
  const int error = posix_spawnp(&child, plugin.command.c_str(), &files, &attributes, Pointers(arguments).data(),
                                 Pointers(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error == 0) return child;
  const std::string hint = plugin.install_hint.empty() ? "" : ". " + OneLine(plugin.install_hint);
  return Error(fmt::format("cannot be started: {}{}", std::generic_category().message(error), hint));
}

// Waits briefly for output, and returns whether there was any.
bool ReadSome(int input, std::string& output) {
  pollfd readable{.fd = input, .events = POLLIN};
  if (poll(&readable, 1, kPollMilliseconds) <= 0) return false;
  std::array<char, 4096> block{};
  const ssize_t size = read(input, block.data(), block.size());
  if (size > 0) output.append(block.data(), size);
  return size > 0;
}

// Ends when the child does, not when its output closes: something it left running may hold that open.
Result<std::string> Collect(pid_t child, int input, Instant deadline, const std::stop_token& stop) {
  std::string output;
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    ReadSome(input, output);
    if (output.size() > kMaxOutputBytes || Clock::now() >= deadline || stop.stop_requested()) {
      kill(child, SIGKILL);
      waitpid(child, &status, 0);
      return Error(output.size() > kMaxOutputBytes ? "printed more than 1 MiB" : "did not finish in time");
    }
  }
  while (output.size() <= kMaxOutputBytes && ReadSome(input, output)) {
  }
  if (WIFSIGNALED(status)) return Error(fmt::format("was killed by signal {}", WTERMSIG(status)));
  if (WEXITSTATUS(status) != 0) return Error(fmt::format("exited with code {}", WEXITSTATUS(status)));
  return output;
}

Result<std::string> OutputOf(const ExecPlugin& plugin, Instant deadline, const std::stop_token& stop) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return Error("cannot be started: " + std::generic_category().message(errno));
  // The writing end stays open here, so that polling waits instead of spinning once the child closes its own.
  const auto child = Spawn(plugin, ends[1]);
  auto output = child ? Collect(*child, ends[0], deadline, stop) : Error(child.error());
  for (const int end : ends) close(end);
  return output;
}

Result<ExecCredential> ReadCredential(std::string_view output, const std::string& api_version) {
  const auto reply = ParseJson(output);
  if (!reply || TextMember(*reply, "kind") != "ExecCredential") return Error("did not print an ExecCredential");
  if (TextMember(*reply, "apiVersion") != api_version) {
    return Error(fmt::format("did not answer in {}, which the kubeconfig asks for", api_version));
  }
  const nlohmann::json& status = Member(*reply, "status");
  const std::string_view expiry = TextMember(status, "expirationTimestamp");
  ExecCredential credential{.token = std::string(Trim(TextMember(status, "token"))),
                            .certificate = std::string(TextMember(status, "clientCertificateData")),
                            .key = std::string(TextMember(status, "clientKeyData")),
                            .expiry = ParseTime(expiry)};
  if (!expiry.empty() && !credential.expiry) return Error("gave an expirationTimestamp that is not a time");
  if (credential.certificate.empty() != credential.key.empty())
    return Error("gave only one of a certificate and its key");
  if (credential.token.empty() && credential.certificate.empty()) {
    return Error("gave neither a token nor a certificate with its key");
  }
  return credential;
}

}  // namespace

Result<ExecCredential> RunExecPlugin(const ExecPlugin& plugin, Instant deadline, const std::stop_token& stop) {
  const auto output = OutputOf(plugin, deadline, stop);
  auto credential = output ? ReadCredential(*output, plugin.api_version) : Error(output.error());
  if (!credential) return Error(fmt::format("the credential plugin {} {}", plugin.command, credential.error()));
  return credential;
}

}  // namespace shunter::kube
