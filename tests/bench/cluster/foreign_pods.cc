#include "bench/foreign_pods.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "bench/usage.h"
#include "sim/pod_watch.h"
#include "support/control_plane.h"
#include "support/wait.h"

namespace shunter::bench {
namespace {

using nlohmann::json;

constexpr Seconds kListPatience = 10 * test::kPatience;

// A web service with a proxy beside it.
json ServicePod() {
  json container = test::ParseYaml(R"(
image: registry.example.com/shop/checkout:2026.11.4-7f3a9c1
args: [--listen=:8080, --config=/etc/checkout/config.yaml, --log-format=json]
ports: [{name: http, containerPort: 8080}]
resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 512Mi}}
readinessProbe: {httpGet: {path: /ready, port: 8080}}
livenessProbe: {httpGet: {path: /live, port: 8080}}
securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
volumeMounts: [{name: config, mountPath: /etc/checkout}]
)")[0]
                       .json();
  for (int index = 0; index < 10; ++index) {
    container["env"].push_back({{"name", fmt::format("UPSTREAM_{}_ADDRESS", index)},
                                {"value", fmt::format("backend-{}.shop.svc.cluster.local:9000", index)}});
  }
  json pod = test::ParseYaml(R"(
apiVersion: v1
kind: Pod
metadata:
  labels: {app.kubernetes.io/name: checkout, app.kubernetes.io/part-of: shop, pod-template-hash: 6d4cf56db6}
  annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8080"}
spec:
  volumes: [{name: config, configMap: {name: checkout}}]
)")[0]
                 .json();
  for (const char* name : {"checkout", "proxy"}) {
    container["name"] = name;
    pod["spec"]["containers"].push_back(container);
    container.erase("ports");
  }
  return pod;
}

std::string NameOfPod(int index) { return fmt::format("checkout-6d4cf56db6-{:05}", index); }

void CreatePods(Trial& trial) {
  json pod = ServicePod();
  for (int index = 0; index < trial.sizes().foreign_pods; ++index) {
    pod["metadata"]["name"] = NameOfPod(index);
    pod["spec"]["nodeName"] = NodeAt(index % trial.sizes().nodes).name();
    trial.arena().sender().Send(
        {{.method = "POST", .path = sim::PodResource().CollectionPath(kNamespace), .body = pod.dump()}});
  }
  trial.arena().sender().Finish();
}

}  // namespace

void ForeignPods(Trial& trial) {
  Arena& arena = trial.arena();
  arena.StopAllButApiServer();
  CreatePods(trial);
  const kube::Response pod =
      arena.api().client().Call({.path = sim::PodResource().ObjectPath(kNamespace, NameOfPod(0))});
  test::Require(pod);
  trial.Record("bytes in a pod", static_cast<double>(pod.body.size()));

  // Only the operator is left to list pods, and it watches them once it has read every page.
  const auto has_listed = [&] {
    const std::string metrics = arena.ServerMetrics();
    return test::FindMetric(metrics, "apiserver_request_total",
                            {{"resource", "pods"}, {"verb", "LIST"}, {"code", "200"}}) &&
           test::FindMetric(metrics, "apiserver_longrunning_requests", {{"resource", "pods"}, {"verb", "WATCH"}}) > 0;
  };
  test::OperatorOptions options = ChartDefaults();
  options.leader_elect = false;
  options.await_ready = false;
  test::Operator running(options);
  const pid_t process = running.process().pid();
  trial.Record("seconds until it leads",
               Timed([&] { test::Eventually([&] { return running.Log().contains("msg=leading"); }, kListPatience); }));
  trial.Record("peak MiB at start-up", MemoryMib(process, "VmHWM"));

  // A new API server cannot resume a watch from before the last write of any kind.
  ForgetPeak(process);
  test::Require(arena.api().Patch("Namespace", "", kNamespace, "metadata: {labels: {written: later}}"));
  test::ControlPlane::Get().StopApiServer();
  test::ControlPlane::Get().StartApiServer();
  test::Eventually([&] { return kube::Sleep(Seconds(1), {}) && has_listed(); }, kListPatience);
  if (!running.Probe("/healthz")) test::Fail("the operator is not healthy");
  trial.Record("peak MiB on a relist", MemoryMib(process, "VmHWM"));
  trial.Record("controller CPU seconds", CpuSeconds(process));
}

}  // namespace shunter::bench
