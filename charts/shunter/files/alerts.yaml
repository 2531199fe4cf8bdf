# A plain Prometheus rule file, which the chart wraps in a PrometheusRule. docs/monitoring.md says what to do about each.
groups:
  - name: shunter
    rules:
      - alert: ShunterNoLeader
        expr: absent(leader_election_master_status{name="shunter"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No Shunter replica leads, so no job starts or recovers.
          description: Read the operator's log and its Lease. If a replica does lead, Prometheus cannot scrape it.

      - alert: ShunterRestartStorm
        expr: sum(increase(shunter_restarts_total[15m])) > 10
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Training jobs keep restarting.
          description: >-
            About {{ $value | printf "%.0f" }} restarts in 15 minutes. Split shunter_restarts_total by reason, then run
            `shunter explain` on a restarting job.

      # max, because two replicas can both be in view just after a failover. Waiting for devices that are promised to
      # others is no fault.
      - alert: ShunterDevicesIdleWhileJobsWait
        expr: >-
          max by (pool, accelerator) (shunter_pool_free_devices)
          >= (max by (pool, accelerator) (shunter_pool_pending_devices) > 0)
          unless max by (pool, accelerator) (shunter_pool_free_devices - shunter_pool_upcoming_reserved_devices
          - shunter_pool_reserved_devices + shunter_pool_reserved_used_devices)
          < max by (pool, accelerator) (shunter_pool_pending_devices)
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Jobs wait for a pool that has enough free devices for all of them.
          description: >-
            The pool {{ $labels.pool }} has {{ $value }} free {{ $labels.accelerator }}. Run `shunter explain` on a
            queued job to see what it lacks.

      - alert: ShunterWorkerStuck
        expr: max(shunter_stuck_workers) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: A deleted worker pod does not stop, and its job cannot go on.
          description: >-
            Worker pods long past their grace period: {{ $value }}. Find the Terminating pods and check their nodes.

      - alert: ShunterNodeOutage
        expr: max(shunter_node_outage) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Most nodes are unreachable, so Shunter gives none of them up.
          description: Check the network between the nodes and the control plane. Jobs cannot start or recover meanwhile.

      # One rejection keeps a node avoided for 10 minutes by default, so 15 means that there was another.
      - alert: ShunterNodeFailing
        expr: max(shunter_avoided_nodes) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Nodes keep rejecting or failing worker pods.
          description: >-
            Nodes that Shunter avoids: {{ $value }}. A job's status.history names them. Check their GPUs and device plugins.

      - alert: ShunterReservationUnhonoured
        expr: max(shunter_reservations{phase="Unhonoured"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A team counts on devices that are not promised to it.
          description: >-
            Unhonoured reservations: {{ $value }}. `kubectl get acceleratorreservations -o wide` says what each lacks.

      - alert: ShunterReservationShort
        expr: max by (pool, accelerator) (shunter_pool_reserved_missing_devices) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A pool has shrunk below what it promised.
          description: >-
            Reservations of {{ $labels.accelerator }} in {{ $labels.pool }} lack {{ $value }} devices. Repair or uncordon its nodes.

      # The gauge falls to 0 for each new try, which the window bridges.
      - alert: ShunterPoolOutOfStock
        expr: max by (pool, accelerator) (max_over_time(shunter_pool_out_of_stock[20m])) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: An autoscaled pool keeps failing to get nodes.
          description: >-
            The pool {{ $labels.pool }} has run out of {{ $labels.accelerator }} again and again for an hour. Check the
            cloud's quota, or add a pool in another zone.

      - alert: ShunterBudgetLow
        expr: max by (team) (shunter_team_period_device_seconds / (shunter_team_budget_device_seconds > 0)) >= 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A team has little or nothing left of its budget.
          description: >-
            The team {{ $labels.team }} has used {{ $value | humanizePercentage }} of its budget. Past it, its jobs run as Spot.
