# Set these in the example's params.yaml for the published health monitor.
health:
  method: mixture
  components: 2
  scale_on: all
  limits_on: fitted
  bands: [50, 125, 200]
alarm:
  k: 1
  n: 1
