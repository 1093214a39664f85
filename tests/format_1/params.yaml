data:
  path: data/raw/readings.csv
  test: null
  unit: Pump
  time: Time
  order: null
  series: true
  sensors:
    - Speed [rpm]
    - Vibration [mm/s]
    - Bearing temperature [°C]
    - Pressure [bar]
    - Flow [m³/h]
    - Current [A]
  categories: []
  identifiers: []
  modes: []
  running: '`Speed [rpm]` > 450'
  startup: 0
label:
  column: null
  failure: null
  log: data/raw/log.csv
  remaining: null
  run_to_failure: false
  test_remaining: null
  horizon: 48h
threshold:
  rule: recall
  min_recall: 0.8
  confidence: null
  cost_missed: 5000
  cost_false_alarm: 150
forecast:
  signal: Vibration [mm/s]
  limit: 4.5
  direction: auto
  inputs: null
  lookback: 10
  ahead: 6
  smoothing: 5
  max_gap: 5
  floor: null
  states: null
  dangerous: null
  models:
    - extra_trees
  trees:
    - 4
  depths:
    - 4
  max_windows: 4000
features:
  derived: {}
quality:
  ranges: {}
  rules: []
  tolerance: 0.01
  trusted: []
  pairs: []
read:
  header: []
  time_of_day: null
  sheet: null
  decimal: null
  day_first: null
  timezone: UTC
  tag: null
  value: null
  quality: null
  good: []
  tag_separator: null
  step: null
  max_carry: null
  on_change: []
log:
  unit: Pump
  time: Start
  time_of_day: null
  end: End
  kind: Kind
  failures:
    - Breakdown
  repairs:
    - Overhaul
  ignored: []
  downtime: null
history:
  window: 20
  smoothing: 8
  baseline: 20
alarm:
  k: 2
  n: 3
  hold_off: null
split:
  seed: 42
  by: auto
  test_size: 0.2
  folds: 5
compare:
  seed: 42
  candidates:
    - xgboost
    - logistic
  forest_trees: 300
  boosting_rounds: 15
  max_rows: 10000
  max_inputs: 64
tune:
  forest_trials: 20
  xgboost_trials: 0
  blend: true
  calibrate: true
  max_rows: 200000
evaluate:
  resamples: 2000
explain:
  repeats: 10
  max_rows: 5000
backtest:
  nested: false
health:
  method: t2
  rate: 0.01
  scope: fleet
  sensors: null
  smoothing: 5
  first_period: 0.5
  own_baseline: true
  drifting: null
  components: 0.9
  scale_on: healthy
  limits_on: unseen
  criterion: aic
  max_mixture: 4
  margin: 1
  bands: null
cluster:
  metric: euclidean
  k: null
  max_k: 8
  pair: null
  group_distance: 0.3
  band: 0.1
report:
  title: 'Predictive maintenance: readings.csv'
  note: null
