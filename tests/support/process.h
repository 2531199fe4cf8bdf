#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

namespace shunter::test {

// A child process whose output is kept. It is killed when this object, or the thread that made it, ends.
class Process {
 public:
  // Looks the program up on PATH. One that cannot be run exits with 127.
  explicit Process(const std::vector<std::string>& command, const std::string& input = "");
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  void Signal(int signal);
  bool Running();
  // The exit code, or 128 plus the signal. Fails the test if the process does not end.
  int Wait();

  pid_t pid() const { return pid_; }
  // What it has written so far.
  std::string out() const;
  std::string err() const;

 private:
  const int out_;
  const int err_;
  pid_t pid_ = 0;
  std::optional<int> exit_code_;
};

struct Output {
  int code = 0;
  std::string out;
  std::string err;
};

Output RunCommand(const std::vector<std::string>& command, const std::string& input = "");

// Loopback ports that are free now, all different. Another program may still take one first.
std::vector<int> FreePorts(int count);

}  // namespace shunter::test
