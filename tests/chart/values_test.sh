#!/usr/bin/env bash
# What the packaged chart makes of its values, with Helm 3 and 4 and no cluster.
# shellcheck source=tests/chart/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"

readonly CHART=$ROOT/charts/shunter
readonly RUNTIME='"apiVersion": "trainer.kubeflow.org/v1alpha1", "kind": "ClusterTrainingRuntime", "spec": {}'

render() { helm template shunter chart.tgz "$@"; }

# expect_text yes|no TEXT HELM_ARGUMENT...
expect_text() {
  local found=no
  quietly render "${@:3}"
  if grep -qF -- "$2" output; then found=yes; fi
  [[ $found == "$1" ]] || die "\"$2\" with ${*:3}: expected $1, got $found"
}

# Helm 3 and 4 part a value's path in different ways, and name an unknown key apart from its parent.
test_a_wrong_value_is_named() {
  local setting path
  for setting in replicas=two replicas=-1 replica=3 image.tag= image.repository=shunter:1 image.pullPolicy=always \
    'imagePullSecrets={registry}' resources.limits.memory=1GB resources.limit=1 nodeSelector.gpu=true \
    tolerations=all affinity.node=a podAnnotations.port=8080 log.level=trace log.format=xml \
    config.coolDownSeconds=-1 config.holdAfterSeconds=10m config.maxConcurrentWrites=65 config.cooldown=5 \
    config.autoscaleDiscoveredPools=yes config.scaleUpTimeoutSeconds=0 config.stockOutWaitSeconds=-1 \
    config.catalogue.model=a config.runtimes=torch crds.enabled=no networkPolicy.apiServerPorts=443 \
    monitoring.serviceMonitor.interval=30 monitoring.dashboard.enable=true manageAllJobs=some \
    publicConfigMap.namespace=Kubeflow config.agentTimeoutSeconds=0 'config.gpuFaults.conditions={Xid=yes}' \
    'config.gpuFaults.conditions={Ready}'; do
    path=${setting%%=*}
    expect_refusal "${path//./.*}" render --set "$setting"
  done
  expect_refusal 'disabledAlerts: NoLeader is none of ShunterNoLeader' render \
    --set 'monitoring.prometheusRule.enabled=true,monitoring.prometheusRule.disabledAlerts={NoLeader}'
  local twice="{$RUNTIME, \"metadata\": {\"name\": \"mine\"}}"
  expect_refusal 'config.runtimes: mine is listed twice' render --set-json "config.runtimes=[$twice, $twice]"
}

test_each_switch_adds_and_removes_its_part() {
  local switch default text
  while read -r switch default text; do
    expect_text "$default" "$text"
    if [[ $default == yes ]]; then
      expect_text no "$text" --set "$switch=false"
    else
      expect_text yes "$text" --set "$switch=true"
    fi
  done <<'END'
crds.enabled                         yes kind: CustomResourceDefinition
defaultRuntimes.enabled              yes framework: torch
defaultRuntimes.enabled              yes verbs: [create, update]
userRoles.aggregate                  yes aggregate-to-view: "true"
userRoles.aggregate                  yes aggregate-to-edit: "true"
userRoles.readClusterRuntimes        yes kind: ClusterRole, name: shunter-read-cluster-runtimes
userRoles.readPools                  yes kind: ClusterRole, name: shunter-read-pools
publicConfigMap.enabled              yes kubeflow_trainer_version
podDisruptionBudget.enabled          yes kind: PodDisruptionBudget
networkPolicy.enabled                no  kind: NetworkPolicy
networkPolicy.enabled                no  port: 29499
monitoring.scrapeAnnotations.enabled no  prometheus.io/scrape: "true"
monitoring.serviceMonitor.enabled    no  honorLabels: true
monitoring.prometheusRule.enabled    no  alert: ShunterNoLeader
monitoring.dashboard.enabled         no  grafana_dashboard: "1"
END
  expect_text no system:authenticated --set userRoles.readClusterRuntimes=false,userRoles.readPools=false
}

test_an_alert_can_be_left_out() {
  local values='monitoring.prometheusRule.enabled=true,monitoring.prometheusRule.disabledAlerts={ShunterNoLeader}'
  expect_text no ShunterNoLeader --set "$values"
  expect_text yes ShunterRestartStorm --set "$values"
}

test_a_runtime_joins_the_default_or_replaces_it() {
  expect_text yes pytorch/pytorch --set-json "config.runtimes=[{$RUNTIME, \"metadata\": {\"name\": \"mine\"}}]"
  grep -q 'name: mine' output || die "the added runtime is missing"
  expect_text no pytorch/pytorch \
    --set-json "config.runtimes=[{$RUNTIME, \"metadata\": {\"name\": \"torch-distributed\"}}]"
}

test_a_new_configuration_brings_new_pods() {
  local before after
  before=$(render --show-only templates/deployment.yaml)
  after=$(render --show-only templates/deployment.yaml --set config.coolDownSeconds=5)
  [[ $before != "$after" ]] || die "the Deployment did not change"
}

test_agents_come_from_the_operators_image_unless_told() {
  expect_text yes 'agentImage: example.com/shunter:v2' --set image.repository=example.com/shunter,image.tag=v2
  expect_text yes 'agentImage: example.com/open:1' --set config.agentImage=example.com/open:1
}

test_the_readme_lists_every_value() {
  # The schema refuses any other value. Below these depths are Kubernetes' fields, or the catalogue's.
  # shellcheck disable=SC2016 # The backticks are Markdown.
  diff <(sed -n 's/^| `\([a-zA-Z.]*\)` |.*/\1/p' "$CHART/README.md" | sort) <(jq -r '
    def names($prefix): .properties | to_entries[] | ($prefix + .key) as $name
      | if .value.properties and ($name | IN("resources", "affinity", "config.catalogue") | not)
        then .value | names($name + ".") else $name end;
    names("")' "$CHART/values.schema.json" | sort) || die "the README (<) and the schema (>) differ"
}

test_the_chart_has_the_projects_version() {
  local version
  version=$(sed -n 's/^project(shunter VERSION \([0-9.]*\).*/\1/p' "$ROOT/CMakeLists.txt")
  expect_equal "$(sed -n 's/^\(version\|appVersion\): //p' "$CHART/Chart.yaml" | xargs)" "$version $version"
}

have jq || install_packages jq
run_tests test_the_readme_lists_every_value test_the_chart_has_the_projects_version
for major in 3 4; do
  install_helm $major
  say "Helm $major"
  package_chart
  quietly helm lint --strict chart.tgz --values "$ROOT/tests/chart/everything.yaml" \
    --set monitoring.serviceMonitor.enabled=true,monitoring.prometheusRule.enabled=true
  run_tests test_a_wrong_value_is_named test_each_switch_adds_and_removes_its_part test_an_alert_can_be_left_out \
    test_a_runtime_joins_the_default_or_replaces_it test_a_new_configuration_brings_new_pods \
    test_agents_come_from_the_operators_image_unless_told
done
