#pragma once

#include <utility>

#include "gang_fixture.h"
#include "proxy/proxy.h"

namespace shunter::test {

// For tests that catch an operator at one exact call.
class ProxyFixture : public GangFixture {
 protected:
  Operator& StartBehind(const Proxy& proxy, OperatorOptions options = {}) {
    options.kubeconfig = proxy.kubeconfig();
    return StartOperator(std::move(options));
  }

  static bool CreatesPod(const Call& call) { return call.method == "POST" && !call.dry_run && call.resource == "pods"; }

  // Submits "train", whose rank 0 is created while the calls for the others stay in the proxy.
  void SubmitHalfway(int workers, Where where = Where::current()) {
    proxy_.Hold([](const Call& call) { return CreatesPod(call) && !call.body.contains(R"(completion-index":"0")"); });
    Submit("train", workers);
    AwaitReadyPods("train", 1, where);
    Eventually([&] { return proxy_.held() > 0; }, kPatience, where);
  }

  Proxy proxy_;
};

}  // namespace shunter::test
