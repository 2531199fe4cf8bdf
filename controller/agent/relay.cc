#include "agent/relay.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "channel/messages.h"

namespace shunter::agent {
namespace {

// Four times the default, so that a burst does not wait for the agent to be scheduled. Each user's pipes share a limit.
constexpr int kPipeSize = 1 << 18;

void NeverBlock(int descriptor) { fcntl(descriptor, F_SETFL, fcntl(descriptor, F_GETFL) | O_NONBLOCK); }

}  // namespace

void Transcript::Add(std::string_view bytes) {
  if (bytes.size() > channel::kMaxOutput) bytes.remove_prefix(bytes.size() - channel::kMaxOutput);
  tail += bytes;
  if (tail.size() > channel::kMaxOutput) tail.erase(0, tail.size() - channel::kMaxOutput);
  last_write = Clock::now();
}

Relay::Relay(int destination, Transcript& transcript) : destination_(destination), transcript_(transcript) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::system_error(errno, std::system_category(), "cannot make a pipe");
  read_end_ = Descriptor(ends[0]);
  write_end_ = Descriptor(ends[1]);
  NeverBlock(read_end_.get());
  fcntl(read_end_.get(), F_SETPIPE_SZ, kPipeSize);
  // A trainer that changes its user can still open /dev/stdout.
  fchmod(write_end_.get(), 0666);
  // A terminal shares the flag with standard input, which the trainer reads directly.
  if (isatty(destination) == 0) NeverBlock(destination);
}

pollfd Relay::Interest() const {
  return unsent_.empty() ? pollfd{.fd = read_end_.get(), .events = POLLIN}
                         : pollfd{.fd = destination_, .events = POLLOUT};
}

bool Relay::Pump() {
  if (unsent_.empty()) {
    const ssize_t size = read(read_end_.get(), buffer_.data(), buffer_.size());
    if (size <= 0) return false;
    unsent_ = std::span(buffer_).first(static_cast<size_t>(size));
    transcript_.Add({unsent_.data(), unsent_.size()});
  }
  const ssize_t size = write(destination_, unsent_.data(), unsent_.size());
  if (size >= 0) {
    unsent_ = unsent_.subspan(static_cast<size_t>(size));
  } else if (errno != EAGAIN && errno != EINTR) {
    unsent_ = {};  // A log that is lost must not stop the training.
  }
  return true;
}

void Relay::Flush(Clock::time_point deadline) {
  while (Pump() && Clock::now() < deadline) {
    if (pollfd writable = Interest(); !unsent_.empty()) poll(&writable, 1, MillisecondsUntil(deadline));
  }
}

}  // namespace shunter::agent
