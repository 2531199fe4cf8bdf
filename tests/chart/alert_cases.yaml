rule_files: [rules.yaml]
evaluation_interval: 1m

tests:
  - name: a failover is quiet
    interval: 1m
    input_series:
      - {series: 'leader_election_master_status{name="shunter", instance="a"}', values: 1x5 stale}
      - {series: 'leader_election_master_status{name="shunter", instance="b"}', values: 0x7 1x20}
    alert_rule_test:
      - {eval_time: 7m, alertname: ShunterNoLeader, exp_alerts: []}
      - {eval_time: 20m, alertname: ShunterNoLeader, exp_alerts: []}

  - name: only standbys, then no replica at all, beside another operator's leader
    interval: 1m
    input_series:
      - {series: 'leader_election_master_status{name="shunter", instance="a"}', values: 0x10 stale}
      - {series: 'leader_election_master_status{name="other", instance="b"}', values: 1x30}
    alert_rule_test:
      - &no-leader
        eval_time: 6m
        alertname: ShunterNoLeader
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No Shunter replica leads, so no job starts or recovers.
              description: Read the operator's log and its Lease. If a replica does lead, Prometheus cannot scrape it.
      - {<<: *no-leader, eval_time: 25m}

  - name: a few restarts are quiet, also when the operator's own restart resets the count
    interval: 1m
    input_series:
      - {series: 'shunter_restarts_total{reason="WorkerFailed"}', values: 500x10 503x5 0x3 2x20}
    alert_rule_test:
      - {eval_time: 24m, alertname: ShunterRestartStorm, exp_alerts: []}

  - name: restarts of different causes add up to a storm
    interval: 1m
    input_series:
      - {series: 'shunter_restarts_total{reason="WorkerFailed"}', values: 0+0.6x30}
      - {series: 'shunter_restarts_total{reason="Evicted"}', values: 0+0.4x30}
    alert_rule_test:
      - eval_time: 25m
        alertname: ShunterRestartStorm
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Training jobs keep restarting.
              description: >-
                About 15 restarts in 15 minutes. Split shunter_restarts_total by reason, then run `shunter explain` on
                a restarting job.

  - name: only the pool that could serve its queue fires, not a full one or an unwanted one
    interval: 1m
    input_series:
      - {series: 'shunter_pool_free_devices{pool="split", accelerator="h100"}', values: 12x40}
      - {series: 'shunter_pool_pending_devices{pool="split", accelerator="h100"}', values: 8x40}
      - {series: 'shunter_pool_free_devices{pool="full", accelerator="h100"}', values: 4x40}
      - {series: 'shunter_pool_pending_devices{pool="full", accelerator="h100"}', values: 8x40}
      - {series: 'shunter_pool_free_devices{pool="unwanted", accelerator="t4"}', values: 16x40}
      - {series: 'shunter_pool_pending_devices{pool="unwanted", accelerator="t4"}', values: 0x40}
    alert_rule_test:
      - {eval_time: 29m, alertname: ShunterDevicesIdleWhileJobsWait, exp_alerts: []}
      - eval_time: 31m
        alertname: ShunterDevicesIdleWhileJobsWait
        exp_alerts:
          - exp_labels: {severity: warning, pool: split, accelerator: h100}
            exp_annotations:
              summary: Jobs wait for a pool that has enough free devices for all of them.
              description: The pool split has 12 free h100. Run `shunter explain` on a queued job to see what it lacks.

  - name: idle devices that are promised now or later are quiet, and those beyond the promises fire
    interval: 1m
    input_series:
      - {series: 'shunter_pool_free_devices{pool="now", accelerator="h100"}', values: 12x40}
      - {series: 'shunter_pool_pending_devices{pool="now", accelerator="h100"}', values: 8x40}
      - {series: 'shunter_pool_reserved_devices{pool="now", accelerator="h100"}', values: 8x40}
      - {series: 'shunter_pool_reserved_used_devices{pool="now", accelerator="h100"}', values: 0x40}
      - {series: 'shunter_pool_upcoming_reserved_devices{pool="now", accelerator="h100"}', values: 0x40}
      - {series: 'shunter_pool_free_devices{pool="later", accelerator="h100"}', values: 12x40}
      - {series: 'shunter_pool_pending_devices{pool="later", accelerator="h100"}', values: 8x40}
      - {series: 'shunter_pool_reserved_devices{pool="later", accelerator="h100"}', values: 0x40}
      - {series: 'shunter_pool_reserved_used_devices{pool="later", accelerator="h100"}', values: 0x40}
      - {series: 'shunter_pool_upcoming_reserved_devices{pool="later", accelerator="h100"}', values: 8x40}
      - {series: 'shunter_pool_free_devices{pool="used", accelerator="h100"}', values: 12x40}
      - {series: 'shunter_pool_pending_devices{pool="used", accelerator="h100"}', values: 8x40}
      - {series: 'shunter_pool_reserved_devices{pool="used", accelerator="h100"}', values: 8x40}
      - {series: 'shunter_pool_reserved_used_devices{pool="used", accelerator="h100"}', values: 8x40}
      - {series: 'shunter_pool_upcoming_reserved_devices{pool="used", accelerator="h100"}', values: 0x40}
    alert_rule_test:
      - eval_time: 31m
        alertname: ShunterDevicesIdleWhileJobsWait
        exp_alerts:
          - exp_labels: {severity: warning, pool: used, accelerator: h100}
            exp_annotations:
              summary: Jobs wait for a pool that has enough free devices for all of them.
              description: The pool used has 12 free h100. Run `shunter explain` on a queued job to see what it lacks.

  - name: a slow worker is quiet, and a stuck one fires across a failover
    interval: 1m
    input_series:
      - {series: 'shunter_stuck_workers{instance="a"}', values: 1x4 0x15 2x5 stale}
      - {series: 'shunter_stuck_workers{instance="b"}', values: _x26 2x20}
    alert_rule_test:
      - {eval_time: 3m, alertname: ShunterWorkerStuck, exp_alerts: []}
      - {eval_time: 18m, alertname: ShunterWorkerStuck, exp_alerts: []}
      - eval_time: 32m
        alertname: ShunterWorkerStuck
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: A deleted worker pod does not stop, and its job cannot go on.
              description: >-
                Worker pods long past their grace period: 2. Find the Terminating pods and check their nodes.

  - name: an outage of most nodes fires once it has lasted
    interval: 1m
    input_series:
      - {series: shunter_node_outage, values: 0x3 1x10}
    alert_rule_test:
      - {eval_time: 4m, alertname: ShunterNodeOutage, exp_alerts: []}
      - eval_time: 6m
        alertname: ShunterNodeOutage
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Most nodes are unreachable, so Shunter gives none of them up.
              description: Check the network between the nodes and the control plane. Jobs cannot start or recover meanwhile.

  - name: one rejection is quiet, and repeated ones fire
    interval: 1m
    input_series:
      - {series: shunter_avoided_nodes, values: 1x10 0x9 1x20}
    alert_rule_test:
      - {eval_time: 10m, alertname: ShunterNodeFailing, exp_alerts: []}
      - {eval_time: 18m, alertname: ShunterNodeFailing, exp_alerts: []}
      - eval_time: 37m
        alertname: ShunterNodeFailing
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Nodes keep rejecting or failing worker pods.
              description: >-
                Nodes that Shunter avoids: 1. A job's status.history names them. Check their GPUs and device plugins.

  - name: a reservation that is short while a node reboots is quiet, and one that stays short fires
    interval: 1m
    input_series:
      - {series: 'shunter_reservations{phase="Active"}', values: 3x40}
      - {series: 'shunter_reservations{phase="Unhonoured"}', values: 1x10 0x9 2x20}
    alert_rule_test:
      - {eval_time: 10m, alertname: ShunterReservationUnhonoured, exp_alerts: []}
      - {eval_time: 18m, alertname: ShunterReservationUnhonoured, exp_alerts: []}
      - eval_time: 37m
        alertname: ShunterReservationUnhonoured
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A team counts on devices that are not promised to it.
              description: >-
                Unhonoured reservations: 2. `kubectl get acceleratorreservations -o wide` says what each lacks.

  - name: a pool that stays smaller than its promises fires
    interval: 1m
    input_series:
      - {series: 'shunter_pool_reserved_missing_devices{pool="lab", accelerator="h100"}', values: 8x10 0x9 8x20}
    alert_rule_test:
      - {eval_time: 18m, alertname: ShunterReservationShort, exp_alerts: []}
      - eval_time: 37m
        alertname: ShunterReservationShort
        exp_alerts:
          - exp_labels: {severity: warning, pool: lab, accelerator: h100}
            exp_annotations:
              summary: A pool has shrunk below what it promised.
              description: Reservations of h100 in lab lack 8 devices. Repair or uncordon its nodes.

  - name: one stock-out is quiet, and a pool that fails every new try fires
    interval: 1m
    input_series:
      - {series: 'shunter_pool_out_of_stock{pool="once", accelerator="h100"}', values: 1x8 0x70}
      - {series: 'shunter_pool_out_of_stock{pool="dry", accelerator="h100"}', values: 1x8 0x15 1x8 0x15 1x8 0x15}
    alert_rule_test:
      - {eval_time: 59m, alertname: ShunterPoolOutOfStock, exp_alerts: []}
      - eval_time: 70m
        alertname: ShunterPoolOutOfStock
        exp_alerts:
          - exp_labels: {severity: warning, pool: dry, accelerator: h100}
            exp_annotations:
              summary: An autoscaled pool keeps failing to get nodes.
              description: >-
                The pool dry has run out of h100 again and again for an hour. Check the cloud's quota, or add a pool in
                another zone.

  - name: nine tenths of a budget fire, and no budget or one of zero does not
    interval: 1m
    input_series:
      - {series: 'shunter_team_period_device_seconds{team="nlp", kind="Team"}', values: 80+1x15}
      - {series: 'shunter_team_budget_device_seconds{team="nlp", kind="Team"}', values: 100x15}
      - {series: 'shunter_team_period_device_seconds{team="nlp", kind="Namespace"}', values: 500x15}
      - {series: 'shunter_team_budget_device_seconds{team="nlp", kind="Namespace"}', values: Inf Inf Inf Inf Inf Inf Inf Inf Inf Inf Inf Inf Inf Inf Inf Inf}
      - {series: 'shunter_team_period_device_seconds{team="guests", kind="Team"}', values: 500x15}
      - {series: 'shunter_team_budget_device_seconds{team="guests", kind="Team"}', values: 0x15}
    alert_rule_test:
      - {eval_time: 14m, alertname: ShunterBudgetLow, exp_alerts: []}
      - eval_time: 15m
        alertname: ShunterBudgetLow
        exp_alerts:
          - exp_labels: {severity: warning, team: nlp}
            exp_annotations:
              summary: A team has little or nothing left of its budget.
              description: The team nlp has used 95% of its budget. Past it, its jobs run as Spot.
