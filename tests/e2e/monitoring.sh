# shellcheck shell=bash
# A real Prometheus that scrapes both replicas, and the packaged dashboard's queries against it.

query() {
  curl -fsS --noproxy '*' --max-time 10 http://127.0.0.1:9090/api/v1/query --data-urlencode "query=$1" |
    jq -r '.data.result[].value[1]'
}

# A quantile of nothing is NaN, which Grafana shows as no data.
has_data() { query "$1" | grep -cv NaN; }

is_pool_counted() { [[ $(kubectl get acceleratorpool lab -o 'jsonpath={.status.phase} {.status.capacity}') == 'Ready 2' ]]; }

# The cost panels need a pool with a price, from before the first job.
price_the_nodes() {
  kubectl create -f - >/dev/null <<'END'
apiVersion: shunter.dev/v1alpha1
kind: AcceleratorPool
metadata: {name: lab}
spec:
  nodeSelector: {nvidia.com/gpu.product: NVIDIA-A100-SXM4-80GB}
  costPerDeviceHour: "1.50"
END
  eventually is_pool_counted
}

start_prometheus() {
  operator_pods '{targets: ["\(.status.podIP):8080"], labels: {pod: .metadata.name}}' |
    jq -s '{global: {scrape_interval: "2s"}, scrape_configs: [{job_name: "shunter", static_configs: .}]}' \
      >prometheus.yaml
  start_daemon prometheus prometheus --config.file=prometheus.yaml --storage.tsdb.path=prometheus-data \
    --web.listen-address=127.0.0.1:9090
  # A rate needs a sample from before the first job.
  eventually has_data 'sum(up) == 2'
}

check_dashboard() {
  local expression expressions
  # Grafana would fill in the variables.
  mapfile -t expressions < <(tar -xzOf chart.tgz shunter/dashboards/shunter.json |
    jq -r '.. | .expr? // empty | gsub("\\$__(rate_interval|range)"; "1h") | gsub("\\$(pool|namespace)"; ".*")')
  ((${#expressions[@]})) || die "the dashboard has no queries"
  eventually has_data 'sum(shunter_restarts_total{reason="WorkerFailed"}) == 2'
  eventually has_data 'sum(shunter_pool_committed_devices) == 2 and sum(shunter_pool_capacity_devices) == 2'
  for expression in "${expressions[@]}"; do eventually has_data "$expression"; done
  echo "    ${#expressions[@]} queries return data"
  stop_daemon prometheus
}
