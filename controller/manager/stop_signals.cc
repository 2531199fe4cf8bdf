#include "manager/stop_signals.h"

#include <pthread.h>

#include <csignal>

namespace shunter::manager {

StopSignals::StopSignals(std::function<void()> on_signal) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  // A peer that hangs up must give an error, not end the process.
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  thread_ = std::jthread([signals, on_signal = std::move(on_signal)](const std::stop_token& stop) {
    int received = 0;
    sigwait(&signals, &received);
    if (!stop.stop_requested()) on_signal();
  });
}

StopSignals::~StopSignals() {
  thread_.request_stop();
  pthread_kill(thread_.native_handle(), SIGINT);
}

}  // namespace shunter::manager
