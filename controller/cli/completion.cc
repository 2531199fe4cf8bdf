#include "cli/commands.h"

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

}  // namespace

std::string_view CompletionScript(std::string_view shell) {
  if (shell == "bash") return kBash;
  return shell == "zsh" ? kZsh : kFish;
}

}  // namespace shunter::cli
