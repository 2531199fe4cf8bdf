#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>

#include "kube/transport.h"
#include "tls/tls_server.h"

namespace shunter::test {

// A call of the operator's that is no watch.
struct Call {
  // Of an object. The Lease, dry runs and questions about permissions do not count.
  bool IsWrite() const;

  std::string method;
  std::string path;      // Without the query.
  std::string resource;  // "pods", "trainjobs/status".
  std::string name;      // Empty for a list or a create.
  std::string body;
  bool dry_run = false;
};

// A refusal in the API server's form.
kube::Response Refusal(int code, const std::string& reason, const std::string& message);

// Stands on loopback between an operator and this process's API server, and does harm on request. It passes calls on as
// the chart's service account. Thread-safe. A watch is named by its resource's plural.
class Proxy {
 public:
  // Passes the call on, and returns the server's answer.
  using Forward = std::function<kube::Response()>;
  // Gives the answer to a call. One without a code breaks the connection. Several run at once.
  using Interceptor = std::function<kube::Response(const Call&, const Forward&)>;

  Proxy();
  ~Proxy() { Close(); }
  // Serves nothing more, and returns once no interceptor runs.
  void Close();

  // For the operator.
  const std::string& kubeconfig() const { return kubeconfig_; }

  // Replaces the interceptor. It must own what it uses, or that must outlive the proxy.
  void Intercept(Interceptor interceptor);
  // Keeps back the calls that match, from now until Release(), and then passes them on even if their sender has gone.
  void Hold(std::function<bool(const Call&)> matches);
  void Release();
  int held() const;

  // The watch shows nothing for that long, or until CatchUp().
  void Lag(const std::string& watch, Duration length = std::chrono::hours(1));
  void CatchUp(const std::string& watch) { Lag(watch, Duration::zero()); }
  void CutNextEvent(const std::string& watch);
  void ExpireAtNextEvent(const std::string& watch);

  // Both end every present connection; the second without a word, as TlsServer::AbandonConnections says.
  void ResetConnections();
  void GoHalfOpen();
  // Until then, it hangs up on every call.
  void GoAway(Duration length);

  // Serves new connections with a certificate of a new authority, and writes that to the file that the kubeconfig
  // names.
  void ChangeAuthority();

  // How many calls have arrived, of any resource if that is empty. A watch has the method "WATCH", a list "LIST" and a
  // dry run "DRY RUN".
  int Count(const std::string& method, const std::string& resource = "") const;
  // How many of them were writes.
  int writes() const;

 private:
  enum class Harm : uint8_t { kNone, kCut, kExpire };
  struct WatchPlan {
    Instant silent_until;
    Harm next = Harm::kNone;
  };

  void Serve(kube::Peer& peer);
  void ServeCall(kube::Peer& peer, const Call& call);
  void ServeWatch(kube::Peer& peer, const std::string& watch, const std::stop_token& stop);
  // Waits out any lag. False once the watch is over.
  bool PassEvent(kube::Peer& peer, const std::string& watch, std::string_view event, const std::stop_token& stop);
  void EndWatches();

  const std::unique_ptr<kube::Transport> upstream_;
  const std::string authority_file_;
  std::string kubeconfig_;
  std::stop_source closing_;

  mutable std::mutex mutex_;  // Guards the rest.
  std::condition_variable_any changed_;
  Interceptor interceptor_;
  std::function<bool(const Call&)> hold_;
  int held_ = 0;
  std::map<std::string, WatchPlan> plans_;
  std::stop_source watches_;
  Instant away_until_;
  std::map<std::pair<std::string, std::string>, int> counts_;
  int writes_ = 0;

  kube::TlsServer server_;  // Last, so that its threads end first.
};

}  // namespace shunter::test
