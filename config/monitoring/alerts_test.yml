# promtool test rules alerts_test.yml
# Each alert is quiet at ten minutes, and is the only one firing later.
rule_files: [alerts.yml]
tests:
  - name: CliniclineDown
    interval: 1m
    input_series:
      - series: 'up{job="clinicline"}'
        values: 1x10 0x10
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 10m, exp_samples: []}
      - expr: ALERTS
        eval_time: 18m
        exp_samples:
          - labels: 'ALERTS{alertname="CliniclineDown", alertstate="firing", severity="critical", job="clinicline"}'
            value: 1

  - name: ReferOverBudget
    interval: 1m
    input_series:
      - series: 'clinicline_stage_seconds_count{stage="audio_to_transfer"}'
        values: 0+1x20
      - series: 'clinicline_stage_seconds_bucket{stage="audio_to_transfer", le="0.8"}'
        values: 0+1x11 11+1x8
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 10m, exp_samples: []}
      - expr: ALERTS
        eval_time: 18m
        exp_samples:
          - labels: 'ALERTS{alertname="ReferOverBudget", alertstate="firing", severity="warning", stage="audio_to_transfer"}'
            value: 1

  - name: TransferFailed
    interval: 1m
    input_series:
      - series: 'clinicline_transfers_total{purpose="emergency", outcome="unknown"}'
        values: 0x10 1x10
      - series: 'clinicline_transfers_total{purpose="emergency", outcome="bridged"}'
        values: 0+1x20
      - series: 'clinicline_transfers_total{purpose="routine", outcome="no_answer"}'
        values: 0+1x20
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 10m, exp_samples: []}
      - expr: ALERTS
        eval_time: 18m
        exp_samples:
          - labels: 'ALERTS{alertname="TransferFailed", alertstate="firing", severity="critical", purpose="emergency"}'
            value: 1

  - name: CallersRefused, by one caller and not by a stranger's probes
    interval: 1m
    input_series:
      - series: 'clinicline_calls_refused_total{reason="with_staff"}'
        values: 0x10 1x20
      - series: 'clinicline_calls_refused_total{reason="capacity"}'
        values: 3x30
      - series: 'clinicline_calls_refused_total{reason="source"}'
        values: 0+5x30
      - series: 'clinicline_line_process_start_time_seconds'
        values: -86400x30
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 10m, exp_samples: []}
      - expr: ALERTS
        eval_time: 11m
        exp_samples:
          - labels: 'ALERTS{alertname="CallersRefused", alertstate="firing", severity="critical", reason="with_staff"}'
            value: 1
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 22m, exp_samples: []}

  - name: CallersRefused, before the first scrape after a restart
    interval: 1m
    input_series:
      - series: 'clinicline_calls_refused_total{reason="capacity"}'
        values: 1x20
      - series: 'clinicline_line_process_start_time_seconds'
        values: -86400x10 650x10
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 10m, exp_samples: []}
      - expr: ALERTS
        eval_time: 18m
        exp_samples:
          - labels: 'ALERTS{alertname="CallersRefused", alertstate="firing", severity="critical", reason="capacity"}'
            value: 1

  - name: EmergencyUnacknowledged
    interval: 1m
    input_series:
      - series: 'clinicline_alerts_open{kind="emergency"}'
        values: 0x8 1 1 0 1x10
      - series: 'clinicline_alerts_open{kind="call_back"}'
        values: 3x20
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 10m, exp_samples: []}
      - expr: ALERTS
        eval_time: 18m
        exp_samples:
          - labels: 'ALERTS{alertname="EmergencyUnacknowledged", alertstate="firing", severity="critical", kind="emergency"}'
            value: 1

  - name: AsrBehind
    interval: 1m
    input_series:
      - series: 'clinicline_asr_lag_seconds'
        values: 0.2x10 1.5x10
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 10m, exp_samples: []}
      - expr: ALERTS
        eval_time: 18m
        exp_samples:
          - labels: 'ALERTS{alertname="AsrBehind", alertstate="firing", severity="warning"}'
            value: 1

  - name: RegistrationLost
    interval: 1m
    input_series:
      - series: 'clinicline_sip_registered'
        values: 1x9 0 1 0x10
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 10m, exp_samples: []}
      - expr: ALERTS
        eval_time: 18m
        exp_samples:
          - labels: 'ALERTS{alertname="RegistrationLost", alertstate="firing", severity="critical"}'
            value: 1

  - name: DrillFailed
    interval: 1m
    input_series:
      - series: 'clinicline_drill_ok{route="day"}'
        values: 1x20
      - series: 'clinicline_drill_ok{route="night"}'
        values: 1x10 0x10
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 10m, exp_samples: []}
      - expr: ALERTS
        eval_time: 18m
        exp_samples:
          - labels: 'ALERTS{alertname="DrillFailed", alertstate="firing", severity="critical", route="night"}'
            value: 1

  - name: DrillOverdue
    interval: 1m
    input_series:
      - series: 'clinicline_drill_timestamp_seconds{route="day"}'
        values: -1295100x20
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 10m, exp_samples: []}
      - expr: ALERTS
        eval_time: 18m
        exp_samples:
          - labels: 'ALERTS{alertname="DrillOverdue", alertstate="firing", severity="warning", route="day"}'
            value: 1

  - name: DiskLow
    interval: 1m
    input_series:
      - series: 'clinicline_disk_free_bytes'
        values: 5e10x10 1e9x10
      - series: 'clinicline_disk_size_bytes'
        values: 1e11x20
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 10m, exp_samples: []}
      - expr: ALERTS
        eval_time: 18m
        exp_samples:
          - labels: 'ALERTS{alertname="DiskLow", alertstate="firing", severity="warning"}'
            value: 1

  - name: RecordsNotStored
    interval: 1m
    input_series:
      - series: 'clinicline_store_up'
        values: 1x10 0x10
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 10m, exp_samples: []}
      - expr: ALERTS
        eval_time: 18m
        exp_samples:
          - labels: 'ALERTS{alertname="RecordsNotStored", alertstate="firing", severity="critical"}'
            value: 1

  - name: CallQualityDropped
    interval: 1m
    input_series:
      - series: 'clinicline_quality_dropped'
        values: 0x10 1x10
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 10m, exp_samples: []}
      - expr: ALERTS
        eval_time: 12m
        exp_samples:
          - labels: 'ALERTS{alertname="CallQualityDropped", alertstate="firing", severity="warning"}'
            value: 1

  - name: ReloadRefused
    interval: 1m
    input_series:
      - series: 'clinicline_reload_ok'
        values: 1x10 0x10
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 10m, exp_samples: []}
      - expr: ALERTS
        eval_time: 18m
        exp_samples:
          - labels: 'ALERTS{alertname="ReloadRefused", alertstate="firing", severity="warning"}'
            value: 1
