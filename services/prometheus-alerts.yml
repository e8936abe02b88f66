# Every API process reports the same stream totals, so rules take their max, never their sum.
groups:
  - name: tagrec
    rules:
      - alert: TagrecDown
        expr: up{job=~"tagrec.*"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer, or refuses the API key."

      - alert: TagrecStoreDown
        expr: tagrec_store_up == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot use the store, so it cannot suggest."

      - alert: TagrecLogDown
        expr: tagrec_log_up == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot use the log, so it takes no events."

      - alert: TagrecConsumerStalled
        expr: |
          max by (job) (tagrec_lag_events) > 0
          and max by (job) (sum without (outcome) (rate(tagrec_events_total[2m]))) == 0
        for: 3m
        labels: { severity: critical }
        annotations:
          summary: "{{ $value | humanize }} events wait, and no consumer applies any."

      - alert: TagrecLagHigh
        expr: max by (job) (tagrec_lag_events) > 10000
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Consumers are {{ $value | humanize }} events behind."

      - alert: TagrecEventsRejected
        expr: max by (job) (increase(tagrec_events_total{outcome="rejected"}[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: "A producer writes invalid events. `tagrec watch` shows the latest reasons."
