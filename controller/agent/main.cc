#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <exception>
#include <span>
#include <string>
#include <string_view>

#include "agent/supervisor.h"
#include "agent/system.h"
#include "channel/contract.h"

namespace shunter::agent {
namespace {

constexpr const char* kUsage =
    R"(Shunter puts this program into the workers of a job that restarts in place, or whose progress it follows.

usage: shunter-agent install PATH       copy this program there
       shunter-agent run -- COMMAND...  run the command, and again whenever the operator says so
       shunter-agent version
)";
// Trainers' own codes are passed on, so this is one that they seldom use.
constexpr int kOwnFailure = 125;

int Fail(const std::string& message) {
  std::fprintf(stderr, "shunter-agent: %s\n", message.c_str());
  return kOwnFailure;
}

// Its image has no cp.
int Install(const std::string& path) {
  constexpr size_t kPiece = 1 << 20;
  const auto failed = [&] { return Fail("cannot copy itself to " + path + ": " + std::strerror(errno)); };
  const Descriptor self(open("/proc/self/exe", O_RDONLY | O_CLOEXEC));
  if (!self.valid()) return failed();
  unlink(path.c_str());  // An init container may run twice.
  const Descriptor copy(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0700));
  if (!copy.valid()) return failed();
  ssize_t copied = 0;
  while ((copied = sendfile(copy.get(), self.get(), nullptr, kPiece)) > 0) continue;
  return copied == 0 && fchmod(copy.get(), 0555) == 0 ? 0 : failed();
}

int Run(char* const* command) {
  std::vector<std::string> environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string& text = environment.emplace_back(*entry);
    // /proc/1/environ would show it.
    if (text.starts_with(channel::kKeyVariable)) std::memset(*entry, 0, text.size());
  }
  const auto settings = ReadSettings(std::move(environment));
  if (!settings) return Fail(settings.error());
  try {
    return Supervise(*settings, command);
  } catch (const std::exception& error) {
    return Fail(error.what());
  }
}

}  // namespace
}  // namespace shunter::agent

int main(int argc, char** argv) {
  using shunter::agent::kUsage;
  const std::span arguments(argv, static_cast<size_t>(argc));
  const std::string_view verb = argc > 1 ? arguments[1] : "";
  if (verb == "run" && argc > 3 && std::string_view(arguments[2]) == "--") return shunter::agent::Run(&arguments[3]);
  if (verb == "install" && argc == 3) return shunter::agent::Install(arguments[2]);
  if (verb == "version") return std::puts("shunter-agent " SHUNTER_VERSION) < 0 ? 1 : 0;
  const bool asked = verb == "--help" || verb == "-h";
  std::fputs(kUsage, asked ? stdout : stderr);
  return asked ? 0 : 2;
}
