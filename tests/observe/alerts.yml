# For `promtool test rules`. Each alert fires for the program "bad", and none for "good".
rule_files: [../../scripts/prometheus/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'vtshim_fallbacks_total{program="bad",reason="a filter"}', values: 1+0x30}
      - {series: 'vtshim_fallbacks_total{program="good"}', values: 0+0x30}
      - {series: 'vtshim_fallbacks_total{program="good",reason="vtshim detach was run"}', values: 1+0x30}
      - {series: 'vtshim_responding{program="bad"}', values: 0+0x30}
      - {series: 'vtshim_responding{program="good"}', values: 1+0x30}
      - {series: 'vtshim_threads{program="bad",state="pinned"}', values: 100+0x30}
      - {series: 'vtshim_threads{program="good",state="parked"}', values: 100+0x30}
      - {series: 'vtshim_pinned_seconds_total{program="bad",reason="flock"}', values: 0+5000x30}
      - {series: 'vtshim_pinned_seconds_total{program="good",reason="flock"}', values: 0+60x30}
      - {series: 'vtshim_scheduling_delay_seconds_bucket{program="bad",le="0.01"}', values: 0+1x30}
      - {series: 'vtshim_scheduling_delay_seconds_bucket{program="bad",le="0.2"}', values: 0+9x30}
      - {series: 'vtshim_scheduling_delay_seconds_bucket{program="bad",le="+Inf"}', values: 0+9x30}
      - {series: 'vtshim_scheduling_delay_seconds_bucket{program="good",le="0.01"}', values: 0+9x30}
      - {series: 'vtshim_scheduling_delay_seconds_bucket{program="good",le="+Inf"}', values: 0+9x30}
    promql_expr_test:
      - expr: count by (program) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{program="bad"}', value: 4}]
