#include "agent/supervisor.h"

#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <system_error>

#include "agent/process_tree.h"
#include "agent/progress_server.h"
#include "agent/relay.h"
#include "agent/rules.h"
#include "agent/server.h"

namespace shunter::agent {
namespace {

using std::chrono::milliseconds;

constexpr const char* kTerminationLog = "/dev/termination-log";
constexpr milliseconds kFlushBeforeReport{200};
constexpr milliseconds kFlushBeforeExit{5000};
constexpr milliseconds kModeCheckInterval{1000};
// A process whose parent is not the agent's child is adopted without a signal, so a kill is repeated.
constexpr milliseconds kKillInterval{20};

// Blocked signals are delivered even to PID 1.
Descriptor TakeOverSignals() {
  sigset_t all;
  sigfillset(&all);
  std::signal(SIGCHLD, SIG_DFL);
  sigprocmask(SIG_BLOCK, &all, nullptr);
  Descriptor signals(signalfd(-1, &all, SFD_NONBLOCK | SFD_CLOEXEC));
  if (!signals.valid()) throw std::system_error(errno, std::system_category(), "cannot watch signals");
  return signals;
}

milliseconds Since(Clock::time_point instant) { return std::chrono::floor<milliseconds>(Clock::now() - instant); }

std::optional<milliseconds> AgeOfFile(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  const auto now = std::chrono::floor<milliseconds>(std::chrono::system_clock::now().time_since_epoch());
  const auto second = std::clamp<int64_t>(status.st_mtim.tv_sec, 0, (now.count() / 1000) + 1);
  return std::max(now - milliseconds((second * 1000) + (status.st_mtim.tv_nsec / 1'000'000)), milliseconds(0));
}

class Supervisor {
 public:
  Supervisor(const Settings& settings, char* const* command)
      : settings_(settings),
        command_(command),
        state_{.attempt = settings.first_attempt},
        server_(settings, [this](const channel::Call& call) { return Answer(call); }) {}

  int Run() {
    if (const int error = server_.Listen(); error != 0) {
      Say("cannot listen on port " + std::to_string(channel::kPort) + ": " + std::strerror(error));
    }
    if (const int error = settings_.token_file.empty() ? 0 : progress_.Listen(settings_.token_file); error != 0)
      Say(std::string("cannot take progress calls: ") + std::strerror(error));
    StartTrainer();
    while (!ShouldEnd()) {
      const State before = state_;
      AwaitEvents();
      if (state_ != before) server_.Announce(Describe(/*with_output=*/false));
    }
    Flush(kFlushBeforeExit);
    return *state_.code;
  }

 private:
  bool IsDying() const { return state_.alive && (state_.code || state_.IsFenced()); }
  // Then only the end of the container can tell the operator of the trainer's.
  bool HasUntoldExit() const { return state_.code && !state_.IsFenced() && !server_.HasOperator(); }

  bool ShouldEnd() const {
    if (!state_.code) return false;
    return dismissed_ || state_.stopping ||
           (HasUntoldExit() && ReadFile(settings_.mode_file, 64) == channel::kDetached);
  }

  void AwaitEvents() {
    interests_ = {{.fd = signals_.get(), .events = POLLIN}, out_.Interest(), err_.Interest()};
    const size_t own = interests_.size();
    std::optional<Clock::time_point> due = progress_.AddInterests(interests_);
    const size_t of_progress = interests_.size() - own;
    const auto lower_to = [&](Clock::time_point time) { due = std::min(due.value_or(time), time); };
    if (const auto time = server_.AddInterests(interests_)) lower_to(*time);
    if (IsDying() || HasUntoldExit()) lower_to(Clock::now() + (IsDying() ? kKillInterval : kModeCheckInterval));
    poll(interests_.data(), interests_.size(), MillisecondsUntil(due));
    if (interests_[1].revents != 0) out_.Pump();
    if (interests_[2].revents != 0) err_.Pump();
    if (interests_[0].revents != 0) PassSignalsOn();
    if (interests_[0].revents != 0 || IsDying()) Reap();
    progress_.Serve(std::span(interests_).subspan(own, of_progress));
    server_.Serve(std::span(interests_).subspan(own + of_progress));
  }

  void PassSignalsOn() {
    signalfd_siginfo info{};
    while (read(signals_.get(), &info, sizeof info) == sizeof info) {
      const auto signal = static_cast<int>(info.ssi_signo);
      if (signal == SIGCHLD || signal == SIGPIPE) continue;
      // An image may name SIGINT as its stop signal.
      if (signal == SIGTERM || signal == SIGINT) state_.stopping = true;
      tree_.Signal(signal);
    }
  }

  void Reap() {
    const auto [code, alive] = tree_.Reap();
    state_.alive = alive;
    if (code) NoteExit(*code);
  }

  void NoteExit(int code) {
    state_.NoteExit(code);
    ended_ = Clock::now();
    Flush(kFlushBeforeReport);
    // As the kubelet does, for a container with the policy FallbackToLogsOnError.
    last_words_ = ReadFile(kTerminationLog, channel::kMaxOutput).value_or("");
    if (last_words_.empty() && code != 0) last_words_ = transcript_.tail;
  }

  void StartTrainer() {
    if (state_.attempt != settings_.first_attempt) {
      Say("starting attempt " + std::to_string(state_.attempt));
      if (!ReadFile(kTerminationLog, 1).value_or("").empty() && truncate(kTerminationLog, 0) != 0) {
        Say(std::string("cannot empty ") + kTerminationLog);
      }
    }
    transcript_ = {.last_write = Clock::now()};
    progress_.progress.clear();
    const int error = tree_.Start(command_, settings_.EnvironmentOf(state_.attempt, progress_.environment()),
                                  out_.input(), err_.input());
    if (error == 0) return;
    Say(std::string("cannot run ") + command_[0] + ": " + std::strerror(error));
    state_.alive = false;
    NoteExit(error == ENOENT ? 127 : 126);  // As a shell does.
  }

  channel::Report Answer(const channel::Call& call) {
    // A trainer that has just ended by itself must not look killed.
    if (call.verb == channel::Verb::kKill) Reap();
    const Order order = Obey(call, state_);
    if (order == Order::kKill) tree_.Kill();
    if (order == Order::kStart) StartTrainer();
    if (order == Order::kExit) dismissed_ = true;
    return Describe(call.wants_output);
  }

  channel::Report Describe(bool with_output) const {
    channel::Report report{.attempt = state_.attempt, .fence = state_.fence, .alive = state_.alive};
    report.since_activity =
        std::min(Since(transcript_.last_write), AgeOfFile(settings_.heartbeat_file).value_or(milliseconds::max()));
    if (progress_.last_call) report.since_activity = std::min(report.since_activity, Since(*progress_.last_call));
    report.progress = progress_.progress;
    if (with_output) report.output = transcript_.tail;
    if (state_.own_exit) {
      report.exit_code = state_.code;
      report.since_exit = Since(ended_);
      report.output = last_words_;
    }
    return report;
  }

  // Through the relay, so that it keeps its place among the trainer's lines. It is dropped if the log is stuck.
  void Say(const std::string& text) {
    const std::string line = "shunter-agent: " + text.substr(0, channel::kMaxOutput) + "\n";
    pollfd room{.fd = err_.input(), .events = POLLOUT};
    if (poll(&room, 1, 0) == 1 && write(err_.input(), line.data(), line.size()) > 0) Flush(milliseconds(0));
  }

  void Flush(milliseconds timeout) {
    const Clock::time_point deadline = Clock::now() + timeout;
    out_.Flush(deadline);
    err_.Flush(deadline);
  }

  const Settings& settings_;
  char* const* const command_;
  const Descriptor signals_ = TakeOverSignals();
  State state_;
  bool dismissed_ = false;
  Clock::time_point ended_;
  std::string last_words_;
  Transcript transcript_;
  ProcessTree tree_;
  Server server_;
  ProgressServer progress_;
  std::vector<pollfd> interests_;
  Relay out_{STDOUT_FILENO, transcript_};
  Relay err_{STDERR_FILENO, transcript_};
};

}  // namespace

int Supervise(const Settings& settings, char* const* command) { return Supervisor(settings, command).Run(); }

}  // namespace shunter::agent
