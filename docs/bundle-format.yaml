# Format 2 of the model bundle: every stored key, and its type. bundle.md describes the container.
# The code is tested against this file. A change to a key here needs a new format and a migration.
#
# a | b       either                   list(a)     any number of a
# "word"      that very text           list(a, b)  one a, then one b
# map(k, v)   a JSON object            area.Name   a record below; its name is not stored
# array, table, trees                  the name of a .npy, .parquet or .ubj member
# Times are in the clock's units: seconds since 1970 for dates. A `column` counts from 0.

content:
  provenance: map(text, text | int)
  transforms: features.Transforms
  drift_reference: features.DriftReference
  label: core.Label
  log: core.Log
  records: dataset.Records
parts:
  risk: risk.RiskModel
  health: health.HealthMonitor
  remaining: remaining.RemainingLife
  forecast: forecast.WarningModel
records:
  alarms.Policy:
    k: int
    n: int
    hold_off: float
  core.Clock:
    kind: '"dates" | "counter" | "rows"'
    step: float
    counts: text  # "cycles" if absent
  core.EntryTable:
    path: text
    time: text
    time_of_day: text | null
    unit: text | null
    code: text | null
    kind: text | null
    ignored: list(text)
  core.Label:
    column: text | null
    failure: text | null
    log: text | list(text) | null
    remaining: text | null
    run_to_failure: bool
    test_remaining: text | null
    horizon: int | float | text | null
  core.Log:
    unit: text | null
    time: text | null
    time_of_day: text | null
    end: text | null
    kind: text | null
    failures: list(text)
    repairs: list(text)
    ignored: list(text)
    downtime: int | float | text | null
    component: text | null
    complete: bool
  core.MachineList:
    path: text
    unit: text
    numbers: list(text)
    categories: list(text)
    dates: list(text)
  core.Read:
    header: list(text)
    time_of_day: text | null
    sheet: text | null
    files: '"machines" | "periods" | "tags" | null'
    decimal: '"." | "," | null'
    day_first: bool | null
    year_first: bool | null
    timezone: text
    spread_times: bool
    max_unreadable: float
    quality_of: map(text, text)
    tag: text | null
    value: text | null
    value_unit: text | null
    quality: text | null
    good: list(text)
    tag_separator: text | null
    step: int | float | text | null
    max_carry: int | float | text | null
    on_change: list(text)
  core.Tables:
    events: list(core.EntryTable)
    repairs: list(core.EntryTable)
    machines: core.MachineList | null
  dataset.Records:
    entries: table
    machines: table
    tables: core.Tables
    complete_until: float | null
    given: list(text)
  features.Combination:
    left: int
    operator: '"-" | "*" | "/"'
    right: int
  features.Curves:
    sensors: list(int)
    low: array
    high: array
    knots: list(list(float))
  features.Derived:
    sensors: list(text)
    formulas: map(text, text)
  features.DriftReference:
    mean: array
    scale: array
    lengths: array
    lowest: array
    highest: array
  features.KnownLives:
    machines: list(text)
    first_reading: array
    born: array
    seen: array
    totals: array
    counts: array
    repairs: map(text, list(float))
    new_until: float | null
    successors: map(text, text)
  features.OperatingConditions:
    regimes: features.Regimes
    curves: features.Curves
    affected: list(int)
    level_weights: array
    noise_weights: array
    typical: array
  features.Regimes:
    sensors: list(int)
    categories: list(int)
    centres: array
    tolerance: array
  features.Transforms:
    schema: sources.Schema
    validity: features.Validity
    derived: features.Derived
    levels: map(text, list(text))
    conditions: features.OperatingConditions | null
    baseline: int
    routine_gap: float
    lives: features.KnownLives
  features.Validity:
    stuck_after: array
    rests_at: array
    usual_range: array
  forecast.Crossing:
    typical: float
    span: float
    noise: float
    horizon: float
    weights: array
  forecast.Forecaster:
    name: text
    signal: forecast.Signal
    grid: forecast.Grid
    predictor: forecast.Linear | forecast.Summed | forecast.Voted
    training_range: forecast.TrainingRange
    least_spread: float
    interval: array
    states: forecast.States
  forecast.Grid:
    step: float
    lookback: int
    ahead: int
    span: int
    max_gap: float
  forecast.Linear:
    weights: array
    bias: array
    kind: '"linear"'
  forecast.Signal:
    name: text
    columns: list(int)
    sign: float
    limit: float
  forecast.States:
    floor: float
    scale: array
    centres: array
  forecast.Summed:
    ensemble: models.Ensemble
    kind: '"summed"'
  forecast.TrainingRange:
    inputs: array
    changes: array
  forecast.Triggers:
    forecast: bool
    states: list(int)
    chance: float | null
    level: float | null
    notice: float
  forecast.Voted:
    ensemble: models.Ensemble
    weights: array
    kind: '"voted"'
  forecast.WarningModel:
    forecaster: forecast.Forecaster
    crossing: forecast.Crossing | null
    triggers: forecast.Triggers
    policy: alarms.Policy
  health.Angle:
    turn: float
    mean: float
  health.ChartMonitor:
    inputs: health.Inputs
    profiles: list(health.Profile)
    with_baseline: int
    of_machine: map(text, int)
    self_scaling: health.SelfScaling | null
    self_scaled: int
    offsets: map(text, list(float))
  health.Dynamics:
    transition: array
    whitening: array
    mean_variances: array
    neighbour_distance: float
    drift_variances: array
  health.HealthMonitor:
    sensors: list(text)
    policy: alarms.Policy
    detector: health.ChartMonitor | health.PCAMonitor
  health.Inputs:
    columns: list(int)
    kinds: list("level" | "rate" | "angle" | "sine" | "cosine")
    angles: map(int, health.Angle)
  health.Mixture:
    weights: array
    means: array
    whiteners: array
  health.NormalModel:
    centre: array
    scale: array
    whitening: array
    spread: array
    neighbour_metric: array
    neighbours: array
    dynamics: health.Dynamics | null
  health.PCAChart:
    view: health.View
    model: health.PCAModel
    limit: float
    needs_baseline: bool
  health.PCAModel:
    mean: array
    scale: array
    axes: array
    variances: array
    residual_variance: float
    explained: float
    centre: array
    mixture: health.Mixture | null
  health.PCAMonitor:
    method: '"t2" | "mixture"'
    fleet: health.PCAChart
    with_baseline: health.PCAChart | null
    of_machine: map(text, health.PCAChart)
  health.Profile:
    model: health.NormalModel
    leniency: array
    usual: array
    allowed: array
    baseline_gain: array | null
    origin: array | null
    waits_for_baseline: bool
  health.SelfScaling:
    readings: int
    origin: array
    usual_scatter: array
    most_scatter: array
  health.View:
    columns: list(int)
    drifting: list(int)
    smoothing: int
    relative: bool
  models.Blend:
    members: list(models.Linear | models.Trees | models.RuleList)
  models.Calibration:
    scores: array
    rates: array
  models.Condition:
    column: int
    test: '"<" | "<=" | ">" | ">=" | "=" | "is not"'
    value: float
  models.Encoding:
    columns: array
    levels: array
    fill: array
  models.Ensemble:
    booster: trees
  models.Linear:
    encoding: models.Encoding
    weights: array
    bias: float
    bounds: array | null
    kind: '"linear"'
  models.Rule:
    conditions: list(models.Condition, ...)
    rate: float
    rows: float
    failures: float
  models.RuleList:
    rules: list(models.Rule)
    rest: models.Linear
    kind: '"rules"'
  models.Trees:
    encoding: models.Encoding
    ensemble: models.Ensemble
    kind: '"trees"'
  remaining.Ensemble:
    networks: list(remaining.Network)
    calibration: remaining.LifeCurves
  remaining.Extrapolation:
    column: int
    limit: float
    direction: float
    typical_life: float
  remaining.Inputs:
    columns: array
    centre: array
    spread: array
    conditions: array
    typical_life: float
    records: remaining.RecordInputs | null
  remaining.LifeCurves:
    scores: array
    curves: array
  remaining.Network:
    weights: list(array)
    biases: list(array)
  remaining.RecordInputs:
    features: risk.RecordFeatures
    bounds: array
  remaining.RemainingLife:
    by_age: remaining.LifeCurves | null
    by_sensors: remaining.SensorModel | null
    by_trend: remaining.Extrapolation | null
    typical_life: float
    unit: float
    week: float
    cap: float | null
    cost_repair: float
    cost_breakdown: float
    cost_wasted_life: float | null
    jobs_per_week: int | null
    horizon: float | null  # null if absent
  remaining.SensorModel:
    inputs: remaining.Inputs
    ensembles: list(remaining.Ensemble)
    needs_age: bool
  risk.Counter:
    column: int
    usual_increment: float
  risk.Features:
    derived: features.Derived
    levels: map(text, list(text))
    followed: list(int)
    window: int
    smoothing: int
    from_baseline: bool
    age: list(text, float) | null
    scales: list(risk.Scale)
    counters: list(risk.Counter)
    corrected: list(int)
    records: risk.RecordFeatures | null
    combinations: list(features.Combination)
  risk.KindModel:
    names: list(text)
    trees: models.Trees
  risk.RecordFeatures:
    events: list(text)
    windows: list(risk.Scale)
    components: list(text)
    kept_since: float
    unit: list(text, float)
    numbers: list(text)
    dates: list(text)
    levels: map(text, list(text))
  risk.RiskModel:
    name: text
    features: risk.Features
    typical: array
    full: risk.Variant
    without_life: risk.Variant | null
    policy: alarms.Policy
    min_lead: float
    kinds: risk.KindModel | null
    uses_sensors: bool
  risk.Scale:
    length: float
    name: text
  risk.Variant:
    predictor: models.Blend
    calibration: models.Calibration
    importance: array
    threshold: float
  sources.Schema:
    sensors: list(text)
    categories: list(text)
    identifiers: list(text)
    unit: text | null
    time: text | null
    per_file: bool
    series: bool
    clock: core.Clock
    running: text | null
    startup: int
    label: text | null
    failure: text | null
    read: core.Read
    units: map(text, text)
    per_sheet: bool
