# Prometheus rules for a fleet that is scraped under a job whose name contains "baton".
# Every replica gives the fleet's gauges, so those are taken with max or min, and counters are summed.
groups:
  - name: baton
    rules:
      - alert: BatonDown
        expr: max by (job) (up{job=~".*baton.*"}) == 0 or absent(up{job=~".*baton.*"})
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No replica of the fleet answers.
      - alert: BatonStoreUnreachable
        expr: baton_store_up == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot read the store, and takes no work."
      - alert: BatonPeopleAreWaiting
        expr: max by (job) (baton_queue_age_seconds{queue="people"}) > 60
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: A message has waited {{ $value | humanizeDuration }} for a worker. See limits.parallel_runs.
      - alert: BatonTasksOverdue
        expr: max by (job) (baton_tasks_overdue) > 0 or max by (job) (baton_timer_lag_seconds) > 60
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Timers are not firing, so deadlines and schedules are missed.
      - alert: BatonConnectionDown
        expr: max by (job, platform, bot) (baton_connection_up) == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.bot }} is not connected to {{ $labels.platform }}. `baton doctor` says why."
      - alert: BatonRepliesUndelivered
        expr: max by (job) (baton_outbox_age_seconds) > 600
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A reply has been on its way for {{ $value | humanizeDuration }}.
      - alert: BatonProviderDown
        expr: max by (job) (baton_runs_waiting{reason="provider"}) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} runs wait for a model provider to come back."
      - alert: BatonRunsFailing
        expr: |
          sum by (job, bot) (increase(baton_wakes_total{outcome="failed"}[30m])) >= 3
          and sum by (job, bot) (rate(baton_wakes_total{outcome="failed"}[30m]))
            / sum by (job, bot) (rate(baton_wakes_total[30m])) > 0.2
        labels: { severity: warning }
        annotations:
          summary: Over a fifth of {{ $labels.bot }}'s runs fail. `baton runs` says why.
      - alert: BatonBudgetNearlySpent
        expr: max by (job, period) (baton_spent_dollars) / max by (job, period) (baton_budget_dollars) > 0.8
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the {{ $labels.period }}'s budget is spent."
      - alert: BatonFleetNotLoaded
        expr: baton_reload_failed == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The last edit of the fleet was refused, and the one before runs on. `baton check` says why.
      - alert: BatonTasksTimingOut
        expr: sum by (job) (increase(baton_tasks_ended_total{ending="timed_out"}[1h])) >= 3
        labels: { severity: info }
        annotations:
          summary: Several tasks ran past their deadlines within an hour.
      - alert: BatonWakingForNothing
        expr: sum by (job, bot) (increase(baton_wakes_total{cause="routine", outcome="silent"}[6h])) > 100
        labels: { severity: info }
        annotations:
          summary: "{{ $labels.bot }}'s routines keep waking it with nothing to say. Narrow their `when`."
