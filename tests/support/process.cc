#include "support/process.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "support/wait.h"

namespace shunter::test {
namespace {

// Unlike a pipe, it never fills up and blocks the writer.
int MemoryFile(const std::string& content = "") {
  const int file = memfd_create("process", MFD_CLOEXEC);
  if (file < 0 || pwrite(file, content.data(), content.size(), 0) != std::ssize(content)) Fail("cannot make a file");
  fcntl(file, F_SETFL, O_APPEND);
  return file;
}

std::string ReadAll(int file) {
  std::string text;
  std::array<char, 65536> buffer;
  while (true) {
    const ssize_t count = pread(file, buffer.data(), buffer.size(), std::ssize(text));
    if (count <= 0) return text;
    text.append(buffer.data(), count);
  }
}

}  // namespace

Process::Process(const std::vector<std::string>& command, const std::string& input)
    : out_(MemoryFile()), err_(MemoryFile()) {
  std::vector<char*> arguments(command.size() + 1);
  for (size_t i = 0; i < command.size(); ++i) arguments[i] = const_cast<char*>(command[i].c_str());
  const int in = MemoryFile(input);
  pid_ = fork();
  if (pid_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    // An ignored signal, as under nohup, would stay ignored, and a shell could not trap it.
    for (int signal = 1; signal < NSIG; ++signal) std::signal(signal, SIG_DFL);
    dup2(in, STDIN_FILENO);
    dup2(out_, STDOUT_FILENO);
    dup2(err_, STDERR_FILENO);
    closefrom(STDERR_FILENO + 1);
    execvp(arguments[0], arguments.data());
    _exit(127);
  }
  close(in);
  if (pid_ < 0) Fail("cannot start " + command[0]);
}

Process::~Process() {
  if (Running()) {
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }
  close(out_);
  close(err_);
}

void Process::Signal(int signal) {
  if (Running()) kill(pid_, signal);
}

bool Process::Running() {
  int status = 0;
  if (!exit_code_ && waitpid(pid_, &status, WNOHANG) == pid_) {
    exit_code_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return !exit_code_;
}

int Process::Wait() {
  // Long enough for hack/cluster to fetch its programs.
  if (!WaitFor([this] { return !Running(); }, 5 * kPatience)) Fail("a process did not end:\n" + err());
  return *exit_code_;
}

std::string Process::out() const { return ReadAll(out_); }

std::string Process::err() const { return ReadAll(err_); }

Output RunCommand(const std::vector<std::string>& command, const std::string& input) {
  Process process(command, input);
  return {.code = process.Wait(), .out = process.out(), .err = process.err()};
}

std::vector<int> FreePorts(int count) {
  std::vector<int> sockets(count);
  std::vector<int> ports;
  for (int& held : sockets) {
    held = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof(address);
    if (bind(held, generic, size) != 0 || getsockname(held, generic, &size) != 0) Fail("cannot find a free port");
    ports.push_back(ntohs(address.sin_port));
  }
  for (const int held : sockets) close(held);
  return ports;
}

}  // namespace shunter::test
