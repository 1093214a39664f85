# Check the sections above the dashed line. Then run `dvc repro`.

# What a failure is: one of column, log, remaining and run_to_failure, or none.
label:
  column: Machine failure     # a column that marks failures
  failure: null               # its word for a failure, unless that is 1, true or yes
  log: null                   # failure log(s) in data/raw; see the log section
  remaining: null             # a column of remaining life
  run_to_failure: false       # each machine fails at its last reading
  test_remaining: null        # file with the life left after each test machine
  horizon: null               # how far ahead the risk alarm warns: 30 (cycles) or 24h

# Where the risk alarm sits, chosen on out-of-fold scores.
threshold:
  rule: auto                  # auto: a steady low cost; recall: best precision at min_recall; cost: the least
  min_lead: null              # time to act, so a later alarm is no catch; null: a third of the horizon
  min_recall: null            # such as 0.9: share of failures to catch; auto then uses the recall rule
  confidence: null            # such as 0.9: how sure it must be that min_recall holds
  cost_missed: 5000           # cost of a breakdown
  cost_false_alarm: 150       # cost of an inspection that finds nothing
  cost_repair: null           # cost of a planned repair; null: a fifth of cost_missed

# The readings, and what each column is. A column named nowhere is not read.
data:
  path: data/raw/milling.csv  # a file, or a folder of files
  test: null                  # a test file in data/raw; without one, rows are held out
  unit: null                  # the machine; without it, each file of a folder is one
  time: null                  # dates and times, or a counter such as cycles
  order: UDI                  # for snapshots: a column that puts them in order
  series: null                # rows follow in time; null: with a time, unit or folder
  categories: [Type]          # inputs that are words
  conditions: []              # inputs that say how it is run, such as load or weather
  identifiers: [UDI, Product ID] # carried along, never given to a model
  modes: [TWF, HDF, PWF, OSF, RNF] # failure-mode flags: explain results, never given to a model
  running: null               # such as `speed` > 100; other rows are not learned or alarmed
  startup: 0                  # readings after each stop that are skipped too
  sensors:                    # numeric inputs
    - Air temperature [K]
    - Process temperature [K]
    - Rotational speed [rpm]
    - Torque [Nm]
    - Tool wear [min]

# Inputs computed from the sensors of the same row.
features:
  derived:                    # name: arithmetic, such as `torque [Nm]` * speed / 9.549
    Power [W]: '`Torque [Nm]` * `Rotational speed [rpm]` * 2 * pi / 60'
    Temperature difference [K]: '`Process temperature [K]` - `Air temperature [K]`'
    Strain [min Nm]: '`Torque [Nm]` * `Tool wear [min]`'
  combinations: true          # for snapshots: search for differences, products and ratios

# ---- The rest suits most data as it is. ----

# Checks on the data. An error stops the run.
quality:
  ranges:                     # sensor: [lowest, highest] possible; null for no bound
    Air temperature [K]: [250, 350]
    Process temperature [K]: [250, 400]
    Rotational speed [rpm]: [0, null]
    Torque [Nm]: [0, null]
    Tool wear [min]: [0, null]
  rules:                      # conditions that every row meets, such as outlet >= inlet
    - '`Process temperature [K]` >= `Air temperature [K]`'
  tolerance: 0.01             # share of rows that may break one before it is an error
  trusted: []                 # inputs that predict the label perfectly, yet are no leak
  pairs:                      # [x, y] pairs to plot
    - ['Rotational speed [rpm]', 'Torque [Nm]']
    - ['Tool wear [min]', 'Power [W]']
    -   - Temperature difference [K]
        - Rotational speed [rpm]

# How to read the files, where they cannot say for themselves.
read:
  header: []                  # column names for files that have none
  time_of_day: null           # its column, when data.time holds only the date
  sheet: null                 # Excel sheet; null: the largest visible, and those like it
  files: null                 # what each file or sheet holds: machines, periods or tags; null: as the data shows
  decimal: null               # settles numbers such as 1,234
  day_first: null             # settles dates such as 01/02/2024
  year_first: null            # settles dates such as 24-03-14
  timezone: UTC               # zone of times without an offset
  spread_times: false         # rows that share a minute or second are spread over it
  max_unreadable: 0.03        # share of rows, or of a sensor's cells, that may be unreadable
  quality_of: {}              # sensor: its column of quality codes
  tag: null                   # long form: the column of tag names
  value: null                 # long form: the column of values
  value_unit: null            # long form: the column of engineering units
  quality: null               # long form: the column of quality codes
  good: []                    # quality codes of a usable value, besides those that OPC calls good
  tag_separator: null         # long form: _ if the tag P101_VIB is machine P101's VIB
  step: null                  # long form: spacing of the time grid
  max_carry: null             # long form: how long a value stays valid
  on_change: []               # long form: tags logged on change, valid while the machine logs

# The columns and words of the failure log.
log:
  unit: null                  # the machine
  time: null                  # when it failed, or the work began
  time_of_day: null           # its column, when time holds only the date
  end: null                   # when it was back in service
  kind: null                  # the kind of entry; without it, all are failures
  failures: []                # kinds that are failures
  repairs: []                 # kinds that are planned work and renew the machine
  ignored: []                 # kinds that change nothing, such as inspections
  downtime: null              # used without an end; null: until it runs, or one horizon
  component: null             # what failed or was replaced
  complete: false             # it covers all the readings, however long it is silent

# The plant's other tables in data/raw, joined as of each reading.
tables:
  events: []                  # error codes and the like: {path, unit, time, code}
  repairs: []                 # as events; the code is the component that was renewed
  machines: null              # {path, unit, numbers, categories, dates}

# What a model sees of a machine's past, in readings or as a time.
history:
  window: 20                  # window of the trend and spread
  smoothing: 8                # window of the smoothed level
  baseline: 20                # the start of each life that later readings are compared with

# When scores over time become an alarm. Snapshots are judged one by one.
alarm:
  k: 2                        # an alarm is on when k ...
  n: 3                        # ... of the last n readings are over the threshold
  hold_off: null              # least time between raised alarms; null: the horizon

# The hold-out and the CV folds.
split:
  seed: 42                    # seed of both
  by: auto                    # auto: the leak-free kind
  test_size: 0.2              # share held out
  folds: 5                    # fewer are used when failures are few

# The head of report.html.
report:
  title: Milling machine      # its heading
  note: The data is simulated, so these figures say nothing of a real machine. The costs are assumptions. # a sentence on where the data comes from

# The failure-risk candidates, on identical folds.
compare:
  seed: 42                    # seed of the models and the search
  candidates:                 # the baseline always runs
    - baseline
    - logistic
    - balanced_logistic
    - l1_logistic
    - tree
    - forest
    - xgboost
    - balanced_xgboost
    - rules
  forest_trees: 300           # size of the untuned forest
  boosting_rounds: 300        # size of the untuned XGBoost
  max_rows: 10000             # a larger table is sampled, keeping the failures
  max_inputs: 64              # beyond this many, each fold keeps the most telling

# The search, and the choice of the final model.
tune:
  forest_trials: 20           # configurations tried
  xgboost_trials: 30          # configurations tried
  stop_early: true            # skip a search that cannot win by more than noise
  blend: true                 # let a blend of the best models win
  calibrate: true             # make risk a probability
  max_rows: 200000            # rows sampled for fitting the chosen model

# The test figures.
evaluate:
  resamples: 2000             # bootstrap draws behind each interval

# What the model relies on, and where it errs.
explain:
  repeats: 10                 # shuffles per input
  max_rows: 5000              # test rows sampled for shuffling

# Harder tests of the chosen model, within the training rows.
backtest:
  nested: false               # repeat the whole selection in each fold to measure its optimism

# The monitor that learns what is normal.
health:
  method: charts              # control charts; or the published t2 (with Q) or mixture
  rate: 0.01                  # share of healthy readings allowed over the limit
  margin: 1                   # multiplies the limit
  sensors: null               # those to watch; null: all but the conditions
  scope: auto                 # fleet: one model for all; machine: one each, from its baseline alone
  first_period: null          # without labels: the healthy share of each life; null: all but apparent faults
  bands: null                 # life left where urgent, short and medium end; null: 1, 2 and 4 horizons
  components: 0.9             # t2, mixture: how many, or the variance to keep
  scale_on: healthy           # t2, mixture: rows behind the PCA
  limits_on: unseen           # t2, mixture: rows that set limits
  criterion: aic              # t2, mixture: picks the mixture's size
  max_mixture: 4              # t2, mixture: the largest mixture tried

# How long each machine has left.
remaining:
  cap: null                   # a longer life is reported as this, such as 125 or 90d
  max_rows: 12000             # readings sampled for fitting
  seed: 42                    # seed of the sample, the folds and the networks

# When to service each machine. Repairs and breakdowns cost what `threshold` says.
plan:
  cost_wasted_life: null      # cost of each hour (or cycle) thrown away; null: what running one costs
  jobs_per_week: null         # most services in a week; null: no limit
  week: null                  # its length; null: 7d, or a tenth of an undated or brief life
  revised_every: null         # how often the backtest plans anew; null: a seventh of a week

# Early warning of one signal. Lengths are readings, or times such as 20s.
forecast:
  signal: null                # the sensor to watch
  limit: null                 # the value that it must not pass
  direction: auto             # auto: away from its median
  inputs: null                # other sensors to forecast from; null: those that help
  lookback: 10                # history behind each forecast
  ahead: 20                   # how far to forecast
  smoothing: 5                # span of the causal EWMA
  max_gap: 5                  # a longer silence starts the history anew
  floor: null                 # states are learned beyond this level; null: the median
  states: null                # number of k-means states; null: the elbow
  dangerous: null             # states that warn; null: those that led to the limit
  models:                     # compared by CV
    - persistence
    - linear
    - forest
    - extra_trees
    - adaboost
    - boosting
    - adaboost_extra_trees
  trees: [10, 20, 30, 40]     # ensemble sizes to try
  depths: [3, 6, 9]           # tree depths to try
  max_windows: 4000           # windows sampled for fitting

# Operating modes and sensor groups.
cluster:
  metric: euclidean           # between rows: euclidean, cosine or manhattan
  k: null                     # number of modes; null: as many as have gaps between them
  max_k: 8                    # largest number tried
  pair: null                  # [x, y] to plot; null: the two that separate the modes most
  group_distance: 0.3         # sensors closer than this share a group
  band: 0.1                   # longest delay between sensors, as a share of a series
