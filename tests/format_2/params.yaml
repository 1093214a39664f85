label:
  column: null
  failure: null
  log: data/raw/maintenance.csv
  remaining: null
  run_to_failure: false
  test_remaining: null
  horizon: 48h
threshold:
  rule: auto
  min_lead: null
  min_recall: null
  confidence: null
  cost_missed: 5000
  cost_false_alarm: 150
  cost_repair: null
data:
  path: data/raw/readings.csv
  test: null
  unit: Pump
  time: Time
  order: null
  series: null
  categories: []
  conditions: []
  identifiers: []
  modes: []
  running: '`Speed [rpm]` > 500'
  startup: 0
  sensors:
    - Speed [rpm]
    - Vibration [mm/s]
    - Bearing temperature [°C]
    - Pressure [bar]
    - Flow [m³/h]
    - Current [A]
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
  component: null
  complete: false
features:
  derived: {}
  combinations: true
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
  files: null
  decimal: null
  day_first: null
  year_first: null
  timezone: UTC
  spread_times: false
  max_unreadable: 0.03
  quality_of: {}
  tag: null
  value: null
  value_unit: null
  quality: null
  good: []
  tag_separator: null
  step: null
  max_carry: null
  on_change: []
tables:
  events: []
  repairs: []
  machines: null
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
report:
  title: Pump fleet
  note: The data is simulated, so these figures say nothing of a real fleet. The costs are assumptions.
compare:
  seed: 42
  candidates:
    - baseline
    - logistic
    - balanced_logistic
    - l1_logistic
    - tree
    - forest
    - xgboost
    - balanced_xgboost
    - rules
  forest_trees: 20
  boosting_rounds: 40
  max_rows: 3000
  max_inputs: 64
tune:
  forest_trials: 0
  xgboost_trials: 2
  stop_early: true
  blend: true
  calibrate: true
  max_rows: 20000
evaluate:
  resamples: 200
explain:
  repeats: 2
  max_rows: 1000
backtest:
  nested: false
health:
  method: charts
  rate: 0.01
  margin: 1
  sensors: null
  scope: auto
  first_period: null
  bands: null
  components: 0.9
  scale_on: healthy
  limits_on: unseen
  criterion: aic
  max_mixture: 4
remaining:
  cap: null
  max_rows: 12000
  seed: 42
plan:
  cost_wasted_life: null
  jobs_per_week: null
  week: null
  revised_every: null
forecast:
  signal: null
  limit: null
  direction: auto
  inputs: null
  lookback: 10
  ahead: 20
  smoothing: 5
  max_gap: 5
  floor: null
  states: null
  dangerous: null
  models:
    - linear
    - extra_trees
  trees:
    - 20
  depths:
    - 9
  max_windows: 4000
cluster:
  metric: euclidean
  k: null
  max_k: 4
  pair: null
  group_distance: 0.3
  band: 0.1
