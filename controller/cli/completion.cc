#include "cli/completion.h"

#include <algorithm>

namespace shunter::cli {
namespace {

constexpr std::string_view kBash = R"script(_shunter() {
  mapfile -t COMPREPLY < <("$1" __complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _shunter shunter kubectl-shunter
)script";

constexpr std::string_view kZsh = R"script(#compdef shunter kubectl-shunter
_shunter() {
  local -a candidates
  candidates=(${(f)"$("${words[1]}" __complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (($#candidates)); then compadd -- $candidates; else _files; fi
}
if [[ $funcstack[1] == _shunter ]]; then _shunter "$@"; else compdef _shunter shunter kubectl-shunter; fi
)script";

constexpr std::string_view kFish = R"script(function __shunter_candidates
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l candidates (shunter __complete $words[2..] "$current" 2>/dev/null)
    if set -q candidates[1]
        printf '%s\n' $candidates
    else
        __fish_complete_path "$current"
    end
end
complete -c shunter -f -a '(__shunter_candidates)'
)script";

const FlagSyntax* FindFlag(const CommandSyntax& command, std::string_view word) {
  const auto found = std::ranges::find_if(
      command.flags, [&](const FlagSyntax& flag) { return std::ranges::find(flag.names, word) != flag.names.end(); });
  return found == command.flags.end() ? nullptr : &*found;
}

std::vector<std::string> Candidates(const std::vector<CommandSyntax>& commands, const std::vector<std::string>& words,
                                    const JobLister& list_jobs) {
  const CommandSyntax* command = &commands.front();
  const FlagSyntax* awaiting_value = nullptr;
  for (size_t i = 0; i + 1 < words.size(); ++i) {
    const FlagSyntax* flag = awaiting_value == nullptr ? FindFlag(*command, words[i]) : nullptr;
    const auto named = std::ranges::find(commands, words[i], &CommandSyntax::name);
    if (awaiting_value == nullptr && command->name.empty() && named != commands.end()) command = &*named;
    awaiting_value = flag != nullptr && flag->takes_value ? flag : nullptr;
  }
  if (awaiting_value != nullptr) return awaiting_value->values;
  if (!words.back().starts_with('-')) return command->name == "explain" ? list_jobs() : command->arguments;
  std::vector<std::string> names;
  for (const FlagSyntax& flag : command->flags) names.insert(names.end(), flag.names.begin(), flag.names.end());
  return names;
}

}  // namespace

std::vector<std::string> Complete(const std::vector<CommandSyntax>& commands, const std::vector<std::string>& words,
                                  const JobLister& list_jobs) {
  if (words.empty()) return commands.front().arguments;
  std::vector<std::string> candidates = Candidates(commands, words, list_jobs);
  std::erase_if(candidates, [&](const std::string& candidate) { return !candidate.starts_with(words.back()); });
  return candidates;
}

std::string_view CompletionScript(std::string_view shell) {
  if (shell == "bash") return kBash;
  return shell == "zsh" ? kZsh : kFish;
}

}  // namespace shunter::cli
