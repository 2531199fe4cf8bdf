#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace shunter::cli {

struct FlagSyntax {
  std::vector<std::string> names;  // Such as "-o" and "--output".
  bool takes_value = false;
  std::vector<std::string> values;  // Empty when the value is free.
};

struct CommandSyntax {
  std::string name;  // Empty for the program itself.
  std::vector<FlagSyntax> flags;
  std::vector<std::string> arguments;
};

// The job names for `explain`, given the words so far.
using JobLister = std::function<std::vector<std::string>()>;

// What the last of `words` may become. With nothing, the shell offers file names. `commands` starts with the program.
std::vector<std::string> Complete(const std::vector<CommandSyntax>& commands, const std::vector<std::string>& words,
                                  const JobLister& list_jobs);

// For "bash", "zsh" or "fish". The script asks `shunter __complete` for candidates.
std::string_view CompletionScript(std::string_view shell);

}  // namespace shunter::cli
