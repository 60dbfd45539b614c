# Alert rules for fraudgate's workers. docs/operations.md says what to do for each.
# FraudgateWorkerDown expects the scrape job to be named fraudgate.
groups:
  - name: fraudgate
    rules:
      - alert: FraudgateWorkerDown
        expr: up{job="fraudgate"} == 0 or absent(up{job="fraudgate"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A worker does not answer, or there is none.

      - alert: FraudgateWorkerUnready
        expr: fraudgate_ready == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A worker is running but not at work.

      - alert: FraudgateLag
        expr: sum by (deployment) (fraudgate_lag_records) > 10000
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Payments are waiting for their decisions.

      # `increase` alone would miss what a new worker refused before it was first scraped.
      - alert: FraudgateDeadLetters
        expr: |
          sum by (deployment, kind) (
            (fraudgate_dead_letters_total unless fraudgate_dead_letters_total offset 10m)
            or increase(fraudgate_dead_letters_total[10m])
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: Input has been refused.

      # By share, so that a busy hour is no jump; and by count, so that chance in a quiet one is none.
      - alert: FraudgateAlertsJump
        expr: |
          sum by (deployment) (increase(fraudgate_decisions_total{decision="alert"}[15m])) >= 20
          and
            sum by (deployment) (increase(fraudgate_decisions_total{decision="alert"}[15m]))
            / sum by (deployment) (increase(fraudgate_decisions_total[15m]))
          > 3 * sum by (deployment) (increase(fraudgate_decisions_total{decision="alert"}[1d] offset 1h))
            / sum by (deployment) (increase(fraudgate_decisions_total[1d] offset 1h))
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The share of payments that alert is over three times the last day's.

      - alert: FraudgateDrift
        expr: max by (deployment, model, feature) (fraudgate_drifted) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Traffic differs from what the model was trained on.

      # The last clause gives a new deployment its first day.
      - alert: FraudgateLabelsSilent
        expr: |
          sum by (deployment) (increase(fraudgate_labels_total[1d])) == 0
          and sum by (deployment) (increase(fraudgate_decisions_total[1d])) > 0
          and sum by (deployment) (increase(fraudgate_decisions_total[1d] offset 1d)) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Payments are being decided, but no label has come for a day.
