#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string_view>

#include "kube/clock.h"
#include "kube/connection/connection.h"
#include "kube/request.h"

namespace shunter::kube {

// Takes the next piece of a body. Returning false ends the call, which still counts as answered.
using BodyReader = std::function<bool(std::string_view)>;

// One authenticated HTTP exchange with the API server. Thread-safe.
class Transport {
 public:
  virtual ~Transport() = default;

  // Blocks until the answer is whole, `deadline` passes or `stop` is requested. A write is delivered at most once.
  // A successful answer's body goes to `reader`, on the calling thread, starting with an empty piece as soon as the
  // headers are in; a slow reader slows the server down. Any other body is returned, with `reason` and `message` unset.
  virtual Response RoundTrip(const Request& request, Instant deadline, const std::stop_token& stop,
                             const BodyReader& reader) = 0;
};

// The first call changes the environment (see HideSystemRoots), so make it before other threads read that.
std::unique_ptr<Transport> NewHttpTransport(Connection connection);

}  // namespace shunter::kube
