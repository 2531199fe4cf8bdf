// usage: stand-in-trainer FILE
//
// Appends "RANK ATTEMPT PID NANOSECONDS OVERLAPS" to the file, and waits. SIGUSR1 ends it with the code that comes with
// the signal. Each process locks the byte of its attempt, so OVERLAPS is 1 if one of an earlier attempt still lives.
#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>

namespace {

int Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? 0 : static_cast<int>(std::strtol(value, nullptr, 10));
}

}  // namespace

int main(int argc, char** argv) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);  // As the end of a container would do.
  sigset_t awaited;
  sigemptyset(&awaited);
  sigaddset(&awaited, SIGUSR1);
  sigprocmask(SIG_BLOCK, &awaited, nullptr);

  const int rank = Variable("JOB_COMPLETION_INDEX");
  const int attempt = Variable("SHUNTER_ATTEMPT");
  const int file = argc == 2 ? open(argv[1], O_RDWR | O_APPEND | O_CREAT, 0600) : -1;
  flock earlier{.l_type = F_WRLCK, .l_start = 0, .l_len = attempt};
  flock own{.l_type = F_RDLCK, .l_start = attempt, .l_len = 1};
  if (attempt < 1 || fcntl(file, F_OFD_GETLK, &earlier) != 0 || fcntl(file, F_OFD_SETLK, &own) != 0) return 2;
  dprintf(STDOUT_FILENO, "rank %d trains in attempt %d\n", rank, attempt);
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  dprintf(file, "%d %d %d %ld%09ld %d\n", rank, attempt, getpid(), now.tv_sec, now.tv_nsec,
          earlier.l_type == F_UNLCK ? 0 : 1);

  siginfo_t signal{};
  while (sigwaitinfo(&awaited, &signal) != SIGUSR1) continue;
  if (signal.si_value.sival_int != 0) dprintf(STDERR_FILENO, "RuntimeError: the test broke rank %d\n", rank);
  return signal.si_value.sival_int;
}
