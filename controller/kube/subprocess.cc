#include "kube/subprocess.h"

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

namespace shunter::kube {
namespace {

constexpr int kPollMilliseconds = 10;

std::vector<char*> Pointers(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> EnvironmentOf(const Program& program) {
  auto variables = program.env;
  variables.merge(OriginalEnvironment());
  std::vector<std::string> entries;
  entries.reserve(variables.size());
  for (const auto& [name, value] : variables) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

Result<pid_t> Spawn(const Program& program, int output) {
  std::vector<std::string> arguments = program.args;
  arguments.insert(arguments.begin(), program.command);
  std::vector<std::string> environment = EnvironmentOf(program);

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
  const int error = posix_spawnp(&child, program.command.c_str(), &files, &attributes, Pointers(arguments).data(),
                                 Pointers(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error == 0) return child;
  const std::string hint = program.install_hint.empty() ? "" : ". " + OneLine(program.install_hint);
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
Result<std::string> Collect(pid_t child, int input, size_t max_mebibytes, Instant deadline,
                            const std::stop_token& stop) {
  const size_t max_bytes = max_mebibytes << 20U;
  std::string output;
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    ReadSome(input, output);
    if (output.size() > max_bytes || Clock::now() >= deadline || stop.stop_requested()) {
      kill(child, SIGKILL);
      waitpid(child, &status, 0);
      return Error(output.size() > max_bytes ? fmt::format("printed more than {} MiB", max_mebibytes)
                                             : "did not finish in time");
    }
  }
  while (output.size() <= max_bytes && ReadSome(input, output)) {
  }
  if (WIFSIGNALED(status)) return Error(fmt::format("was killed by signal {}", WTERMSIG(status)));
  if (WEXITSTATUS(status) != 0) return Error(fmt::format("exited with code {}", WEXITSTATUS(status)));
  return output;
}

}  // namespace

Result<std::string> OutputOf(const Program& program, Instant deadline, const std::stop_token& stop) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return Error("cannot be started: " + std::generic_category().message(errno));
  // The writing end stays open here, so that polling waits instead of spinning once the child closes its own.
  const auto child = Spawn(program, ends[1]);
  auto output = child ? Collect(*child, ends[0], program.max_output_mebibytes, deadline, stop) : Error(child.error());
  for (const int end : ends) close(end);
  return output;
}

}  // namespace shunter::kube
