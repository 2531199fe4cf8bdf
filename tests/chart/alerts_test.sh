#!/usr/bin/env bash
# Runs alert_cases.yaml on the rules as the chart renders them.
# shellcheck source=tests/chart/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"

install_cluster_packages
install_helm
package_chart
helm template shunter chart.tgz --set monitoring.prometheusRule.enabled=true \
  --show-only templates/prometheus-rule.yaml | sed '1,/^spec:/d' >rules.yaml
cp "$ROOT/tests/chart/alert_cases.yaml" .
promtool check rules "$ROOT/charts/shunter/files/alerts.yaml"
promtool test rules alert_cases.yaml

sed -n 's/.*- alert: //p' rules.yaml | while read -r alert; do
  grep -q "alertname: $alert, exp_alerts: \[\]" alert_cases.yaml || die "$alert has no quiet case"
  grep -q "alertname: $alert\$" alert_cases.yaml || die "$alert has no firing case"
  grep -qx "### $alert" "$ROOT/docs/monitoring.md" || die "docs/monitoring.md does not cover $alert"
done
