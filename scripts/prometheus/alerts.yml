# Example alerts for the output of `vtshim metrics`. Adapt the thresholds to your server.
groups:
  - name: vtshim
    rules:
      # VTSHIM_DISABLE, VTSHIM_ONLY and `vtshim detach` are deliberate.
      - alert: VtshimFellBack
        expr: vtshim_fallbacks_total{reason!~"(?i)vtshim.*"} > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.program }} runs on kernel threads: {{ $labels.reason }}"

      - alert: VtshimNotResponding
        expr: vtshim_responding == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.program }} is stopped, or cannot start a task"

      # The rate of pinned seconds is the mean number of pinned threads.
      - alert: VtshimThreadsMostlyPinned
        expr: >
          sum without (reason) (rate(vtshim_pinned_seconds_total[10m]))
          > 0.5 * sum without (state) (vtshim_threads)
          and sum without (state) (vtshim_threads) > 20
        for: 10m
        labels: {severity: info}
        annotations:
          summary: "Most threads of {{ $labels.program }} need a kernel thread; run vtshim report"

      - alert: VtshimSchedulingDelayHigh
        expr: histogram_quantile(0.99, rate(vtshim_scheduling_delay_seconds_bucket[10m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Runnable threads of {{ $labels.program }} wait over 50 ms; run vtshim top"
