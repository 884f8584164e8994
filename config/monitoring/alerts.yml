groups:
  - name: clinicline
    rules:
      - alert: CliniclineDown
        expr: up{job="clinicline"} == 0 or clinicline_ready == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The line cannot take calls
          action: "Check that the PBX is sending calls to staff. Then: clinicline doctor"

      - alert: ReferOverBudget
        expr: |
          increase(clinicline_stage_seconds_count{stage="audio_to_transfer"}[10m])
          > ignoring (le) increase(clinicline_stage_seconds_bucket{stage="audio_to_transfer", le="0.8"}[10m])
        labels: {severity: warning}
        annotations:
          summary: An emergency took over 800 ms to transfer
          action: "Look for other load on the box, and lower calls.capacity if there is none."

      - alert: TransferFailed
        expr: |
          sum without (outcome) (increase(clinicline_transfers_total{
          purpose!="routine", outcome=~"no_answer|caller_hung_up|unknown|interrupted"}[10m])) > 0
        labels: {severity: critical}
        annotations:
          summary: A caller who needed a clinician may have reached nobody
          action: "Ring them back from the console's queue. Then: clinicline drill"

      # The second half is for a refusal between a start and the first scrape, which is no increase.
      - alert: CallersRefused
        expr: |
          increase(clinicline_calls_refused_total{reason!="source"}[10m]) > 0
          or (clinicline_calls_refused_total{reason!="source"} > 0
          and ignoring (reason) time() - clinicline_line_process_start_time_seconds < 600)
        labels: {severity: critical}
        annotations:
          summary: "A call was refused ({{ $labels.reason }}), so triage did not hear it"
          action: "Check that the PBX passed it to staff, and ring back its missed calls. Then: clinicline status"

      - alert: EmergencyUnacknowledged
        expr: clinicline_alerts_open{kind="emergency"} > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Nobody has acknowledged an emergency
          action: "Open the console's queue now."

      - alert: AsrBehind
        expr: max_over_time(clinicline_asr_lag_seconds[1m]) > 1 or clinicline_workers_ready{kind="asr"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Speech is not being transcribed in time
          action: "Such calls go to staff. Look for other load on the box."

      - alert: RegistrationLost
        expr: clinicline_sip_registered == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The PBX does not know this extension
          action: "Run: clinicline doctor"

      - alert: DrillFailed
        expr: clinicline_drill_ok == 0
        labels: {severity: critical}
        annotations:
          summary: Nobody accepted the latest emergency drill
          action: "Mend the route. Then: clinicline drill"

      - alert: DrillOverdue
        expr: time() - clinicline_drill_timestamp_seconds > 15 * 86400
        labels: {severity: warning}
        annotations:
          summary: An emergency route has not been drilled for 15 days
          action: "Run: clinicline drill"

      - alert: DiskLow
        expr: clinicline_disk_free_bytes < 2e9 or clinicline_disk_free_bytes < 0.05 * clinicline_disk_size_bytes
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The state folder's disk is nearly full
          action: "Make room, or shorten [retention]."

      - alert: RecordsNotStored
        expr: clinicline_store_up == 0 or clinicline_spool_waiting > 10
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Alerts are not reaching the nurse's queue
          action: "Emergencies are still transferred. Run: clinicline doctor"

      - alert: CallQualityDropped
        expr: clinicline_quality_dropped == 1
        labels: {severity: warning}
        annotations:
          summary: Calls grade worse than on the version before
          action: "Run: clinicline gate reviews"

      - alert: ReloadRefused
        expr: clinicline_reload_ok == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The edited config was refused, and the next start will fail
          action: "Run: clinicline reload"
