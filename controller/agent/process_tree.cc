#include "agent/process_tree.h"

#include <dirent.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <memory>

#include "agent/system.h"

namespace shunter::agent {
namespace {

constexpr size_t kMaxChildList = 1 << 16;

pid_t NumberAt(const char* text) { return static_cast<pid_t>(std::strtol(text, nullptr, 10)); }

// For a kernel that keeps no list of children.
std::vector<pid_t> ScanForChildren() {
  std::vector<pid_t> children;
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir("/proc"), closedir);
  while (const dirent* entry = folder ? readdir(folder.get()) : nullptr) {
    const pid_t pid = NumberAt(entry->d_name);
    const std::string stat = pid > 0 ? ReadFile("/proc/" + std::to_string(pid) + "/stat", 512).value_or("") : "";
    // "PID (NAME) STATE PARENT ...", where the name may hold anything.
    const size_t name_end = stat.rfind(')');
    if (name_end == std::string::npos || name_end + 4 >= stat.size()) continue;
    if (NumberAt(&stat[name_end + 4]) == getpid()) children.push_back(pid);
  }
  return children;
}

std::vector<pid_t> Children() {
  const auto list = ReadFile("/proc/thread-self/children", kMaxChildList);
  if (!list) return ScanForChildren();
  std::vector<pid_t> children;
  // A space ends each number, so one that the limit cut short is left out.
  for (size_t at = 0, end = 0; (end = list->find(' ', at)) != std::string::npos; at = end + 1) {
    children.push_back(NumberAt(&(*list)[at]));
  }
  return children;
}

// Only this process can reap its children, so until it does their numbers cannot be another's.
void KillChild(pid_t child) {
  siginfo_t ignored;
  if (child <= 1 || waitid(P_PID, static_cast<id_t>(child), &ignored, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0)
    return;
  kill(-child, SIGKILL);  // Its group, if it leads one.
  kill(child, SIGKILL);
}

}  // namespace

ProcessTree::ProcessTree() { prctl(PR_SET_CHILD_SUBREAPER, 1); }

int ProcessTree::Start(char* const* command, const std::vector<std::string>& environment, int out, int err) {
  std::vector<char*> entries;
  entries.reserve(environment.size() + 1);
  for (const std::string& entry : environment) entries.push_back(const_cast<char*>(entry.c_str()));
  entries.push_back(nullptr);

  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, out, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&files, err, STDERR_FILENO);
  const int error = posix_spawnp(&trainer_, command[0], &files, &attributes, command, entries.data());
  posix_spawn_file_actions_destroy(&files);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) trainer_ = 0;
  killing_ = false;
  return error;
}

void ProcessTree::Signal(int signal) const {
  if (trainer_ != 0) kill(trainer_, signal);
}

void ProcessTree::Kill() {
  killing_ = true;
  KillChild(trainer_);
}

ProcessTree::Reaped ProcessTree::Reap() {
  Reaped reaped;
  int status = 0;
  pid_t ended = 0;
  while ((ended = waitpid(-1, &status, WNOHANG | __WALL)) > 0) {
    if (ended != trainer_) continue;
    reaped.trainer_code = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    trainer_ = 0;
    killing_ = true;
  }
  reaped.alive = ended == 0;
  if (reaped.alive && killing_) {
    for (const pid_t child : Children()) KillChild(child);
  }
  return reaped;
}

}  // namespace shunter::agent
