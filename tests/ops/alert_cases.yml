# For `promtool test rules`. Each case lists every alert that fires, so the other deployments are quiet ones.
rule_files: [../../ops/prometheus/alerts.yml]
evaluation_interval: 1m
tests:
  - name: a worker that stays down, but not one that restarts
    interval: 1m
    input_series:
      - {series: 'up{job="fraudgate", instance="gone"}', values: 1x3 0x9}
      - {series: 'up{job="fraudgate", instance="restarted"}', values: 1x8 0 0 1 1}
      - {series: 'up{job="other", instance="theirs"}', values: 0x12}
    alert_rule_test:
      - {eval_time: 3m, alertname: FraudgateWorkerDown}
      - eval_time: 10m
        alertname: FraudgateWorkerDown
        exp_alerts:
          - exp_labels: {severity: critical, job: fraudgate, instance: gone}
            exp_annotations: &down {summary: "A worker does not answer, or there is none."}

  - name: no worker at all
    interval: 1m
    input_series:
      - {series: 'up{job="fraudgate", instance="removed"}', values: 1 1 stale}
    alert_rule_test:
      - eval_time: 10m
        alertname: FraudgateWorkerDown
        exp_alerts: [{exp_labels: {severity: critical, job: fraudgate}, exp_annotations: *down}]

  - name: a worker that stays unready, but not one that restores
    interval: 1m
    input_series:
      - {series: 'fraudgate_ready{instance="stuck"}', values: 0x10}
      - {series: 'fraudgate_ready{instance="restoring"}', values: 1x7 0 0 0}
    alert_rule_test:
      - eval_time: 10m
        alertname: FraudgateWorkerUnready
        exp_alerts:
          - exp_labels: {severity: critical, instance: stuck}
            exp_annotations: {summary: A worker is running but not at work.}

  - name: lag that lasts, summed over workers, but not a burst
    interval: 1m
    input_series:
      - {series: 'fraudgate_lag_records{deployment="slow", instance="a"}', values: 6000x10}
      - {series: 'fraudgate_lag_records{deployment="slow", instance="b"}', values: 6000x10}
      - {series: 'fraudgate_lag_records{deployment="burst", instance="c"}', values: 5x8 90000 40000}
    alert_rule_test:
      - eval_time: 10m
        alertname: FraudgateLag
        exp_alerts:
          - exp_labels: {severity: critical, deployment: slow}
            exp_annotations: {summary: Payments are waiting for their decisions.}

  - name: a new dead letter, even before the first scrape, but not old ones or a restart
    interval: 1m
    input_series:
      - {series: 'fraudgate_dead_letters_total{deployment="new", kind="label"}', values: 0x15 1x20}
      - {series: 'fraudgate_dead_letters_total{deployment="old", kind="label"}', values: 0 9x15 0x20}
      - {series: 'fraudgate_dead_letters_total{deployment="unseen", kind="label"}', values: _x15 7x20}
    alert_rule_test:
      - eval_time: 20m
        alertname: FraudgateDeadLetters
        exp_alerts:
          - exp_labels: {severity: warning, deployment: new, kind: label}
            exp_annotations: &refused {summary: Input has been refused.}
          - {exp_labels: {severity: warning, deployment: unseen, kind: label}, exp_annotations: *refused}
      - {eval_time: 30m, alertname: FraudgateDeadLetters}

  - name: a jump in the share of alerts, but not more traffic or a handful
    interval: 1m
    input_series:
      - {series: 'fraudgate_decisions_total{deployment="attacked", decision="alert"}', values: 0+10x120 1300+100x30}
      - {series: 'fraudgate_decisions_total{deployment="attacked", decision="permit"}', values: 0+1000x150}
      - {series: 'fraudgate_decisions_total{deployment="busy", decision="alert"}', values: 0+10x120 1300+100x30}
      - {series: 'fraudgate_decisions_total{deployment="busy", decision="permit"}', values: 0+1000x120 130000+10000x30}
      - {series: 'fraudgate_decisions_total{deployment="small", decision="alert"}', values: 0x120 1+1x30}
      - {series: 'fraudgate_decisions_total{deployment="small", decision="permit"}', values: 0+10x150}
    alert_rule_test:
      - {eval_time: 120m, alertname: FraudgateAlertsJump}
      - eval_time: 140m
        alertname: FraudgateAlertsJump
        exp_alerts:
          - exp_labels: {severity: critical, deployment: attacked}
            exp_annotations: {summary: The share of payments that alert is over three times the last day's.}

  - name: drift that lasts, but not a spell
    interval: 1m
    input_series:
      - {series: 'fraudgate_drifted{deployment="d", model="m", feature="amount"}', values: 1x70}
      - {series: 'fraudgate_drifted{deployment="d", model="m", feature="score"}', values: 0x50 1x20}
    alert_rule_test:
      - eval_time: 70m
        alertname: FraudgateDrift
        exp_alerts:
          - exp_labels: {severity: warning, deployment: d, model: m, feature: amount}
            exp_annotations: {summary: Traffic differs from what the model was trained on.}

  - name: a label feed that stops, but not a daily one, an idle deployment or a first day
    interval: 1h
    input_series:
      - {series: 'fraudgate_labels_total{deployment="stopped"}', values: 0+5x3 15x30}
      - {series: 'fraudgate_decisions_total{deployment="stopped"}', values: 0+100x34}
      - {series: 'fraudgate_labels_total{deployment="daily"}', values: 0x3 50x23 100x6}
      - {series: 'fraudgate_decisions_total{deployment="daily"}', values: 0+100x34}
      - {series: 'fraudgate_labels_total{deployment="idle"}', values: 0x34}
      - {series: 'fraudgate_decisions_total{deployment="idle"}', values: 0 100x33}
      - {series: 'fraudgate_labels_total{deployment="new"}', values: _x20 0x14}
      - {series: 'fraudgate_decisions_total{deployment="new"}', values: _x20 0+100x14}
    alert_rule_test:
      - eval_time: 30h
        alertname: FraudgateLabelsSilent
        exp_alerts:
          - exp_labels: {severity: warning, deployment: stopped}
            exp_annotations: {summary: "Payments are being decided, but no label has come for a day."}
