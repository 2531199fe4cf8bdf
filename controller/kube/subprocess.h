#pragma once

#include <map>
#include <stop_token>
#include <string>
#include <vector>

#include "base/result.h"
#include "base/time.h"

namespace shunter::kube {

struct Program {
  std::string command;
  std::vector<std::string> args;
  std::map<std::string, std::string> env;  // On top of this process's.
  std::string install_hint;
  size_t max_output_mebibytes = 1;
};

// Runs it with no shell and no input; its stderr is ours. It is killed at `deadline` or on `stop`. An error reads on
// from the program's name.
Result<std::string> OutputOf(const Program& program, Instant deadline, const std::stop_token& stop = {});

}  // namespace shunter::kube
