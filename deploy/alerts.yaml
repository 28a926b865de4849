groups:
  - name: millrace
    rules:
      - alert: MillraceNoWorker
        expr: >
          count by (job, handle) (last_over_time(millrace_slots[6h]))
          unless count by (job, handle) (millrace_slots)
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "No worker runs {{ $labels.handle }}"

      - alert: MillraceNoBroker
        expr: min by (job, handle) (millrace_connected) == 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "A worker of {{ $labels.handle }} has no broker; run millrace check"

      - alert: MillraceStuckHandler
        expr: max by (job, handle) (millrace_stuck) == 1
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "A handler of {{ $labels.handle }} is past its timeout; restart its worker"

      - alert: MillraceNoProgress
        expr: >
          max by (job, handle) (millrace_backlog) > 0
          and sum by (job, handle) (rate(millrace_handled_total[5m])) == 0
        for: 10m
        labels: {severity: page}
        annotations:
          summary: "Messages wait on {{ $labels.handle }}, and none is handled"

      - alert: MillraceFallingBehind
        expr: >
          histogram_quantile(0.9, sum by (job, handle, le) (rate(millrace_message_age_seconds_bucket[5m]))) > 300
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "Messages wait over 5 minutes on {{ $labels.handle }}; add workers or concurrency"

      - alert: MillraceFailing
        expr: >
          sum by (job, handle) (rate(millrace_failed_total[5m]))
          / sum by (job, handle) (rate(millrace_handler_seconds_count[5m])) > 0.1
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "Over a tenth of the attempts on {{ $labels.handle }} fail"

      - alert: MillraceDeadLetters
        expr: >
          max by (job, handle) (millrace_dead_letters) > 0
          or sum by (job, handle) (increase(millrace_dead_lettered_total[15m])) > 0
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.handle }} has dead letters; run millrace dead summary"
