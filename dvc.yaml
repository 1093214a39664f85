stages:
  ingest:
    desc: Read the files into one typed table
    cmd: python -m stages.ingest
    params: [data, label, read, log, tables]
    deps:
      - data/raw
      - ${data.path}
      - stages/ingest.py
      - forewarn
    outs:
      - data/readings
      - data/dataset.zip
      - data/intake.zip

  quality:
    desc: Check the table; an error stops the run
    cmd: python -m stages.quality
    params: [quality, features, data.path]
    deps:
      - data/readings
      - data/dataset.zip
      - data/intake.zip
      - stages/quality.py
      - forewarn
    outs:
      - data/profile.zip
      - plots/data
    metrics:
      - metrics/quality.json: {cache: false}

  split:
    desc: Hold out test rows and fix the folds
    cmd: python -m stages.split
    params: [split, history.window, history.smoothing]
    deps:
      - data/readings
      - data/dataset.zip
      - metrics/quality.json
      - stages/split.py
      - forewarn
    outs:
      - data/split.zip

  features:
    desc: Fit the shared transforms, and compute the training rows' features
    cmd: python -m stages.features
    params: [features, history, data.conditions]
    deps:
      - data/readings
      - data/dataset.zip
      - data/split.zip
      - stages/features.py
      - forewarn
    outs:
      - data/transforms.zip
      - data/training.zip
      - data/features.npy

  compare:
    desc: Cross-validate the candidates
    cmd: python -m stages.compare
    params: [compare]
    deps:
      - data/training.zip
      - data/features.npy
      - stages/compare.py
      - forewarn
    outs:
      - data/comparison.zip

  tune:
    desc: Search, choose and fit the risk model
    cmd: python -m stages.tune
    params: [compare, tune]
    deps:
      - data/training.zip
      - data/features.npy
      - data/comparison.zip
      - stages/tune.py
      - forewarn
    outs:
      - data/selection.zip

  threshold:
    desc: Set the alarm on out-of-fold risk
    cmd: python -m stages.threshold
    params: [threshold, alarm]
    deps:
      - data/training.zip
      - data/selection.zip
      - stages/threshold.py
      - forewarn
    outs:
      - data/frozen/risk.zip
      - data/operating.zip
      - plots/cost.csv: {cache: false}
      - plots/reliability.csv: {cache: false}
    metrics:
      - metrics/cv.json: {cache: false}

  evaluate:
    desc: Score the test rows
    cmd: python -m stages.evaluate
    params: [evaluate]
    deps:
      - data/readings
      - data/dataset.zip
      - data/split.zip
      - data/transforms.zip
      - data/frozen/risk.zip
      - data/operating.zip
      - stages/evaluate.py
      - forewarn
    outs:
      - data/evaluation.zip
      - plots/precision_recall.csv: {cache: false}
      - plots/roc.csv: {cache: false}
    metrics:
      - metrics/test.json: {cache: false}

  explain:
    desc: Explain the frozen model, and draw the risk figures
    cmd: python -m stages.explain
    params: [explain]
    deps:
      - data/readings
      - data/dataset.zip
      - data/split.zip
      - data/transforms.zip
      - data/frozen/risk.zip
      - data/comparison.zip
      - data/selection.zip
      - data/operating.zip
      - data/evaluation.zip
      - stages/explain.py
      - forewarn
    outs:
      - data/explanation.zip
      - plots/risk

  backtest:
    desc: Test the chosen model forward in time
    cmd: python -m stages.backtest
    params: [backtest, compare, tune]
    deps:
      - data/training.zip
      - data/features.npy
      - data/selection.zip
      - stages/backtest.py
      - forewarn
    outs:
      - data/backtest.zip

  cluster:
    desc: Find operating modes and sensor groups
    cmd: python -m stages.cluster
    params: [cluster]
    deps:
      - data/readings
      - data/dataset.zip
      - data/split.zip
      - data/transforms.zip
      - stages/cluster.py
      - forewarn
    outs:
      - data/studies/structure.zip
    metrics:
      - metrics/cluster.json: {cache: false}

  health:
    desc: Fit and measure the health monitor
    cmd: python -m stages.health
    params: [health, alarm]
    deps:
      - data/readings
      - data/dataset.zip
      - data/split.zip
      - data/transforms.zip
      - stages/health.py
      - forewarn
    outs:
      - data/frozen/health.zip
      - data/studies/health.zip
    metrics:
      - metrics/health.json: {cache: false}

  remaining:
    desc: Estimate remaining life and plan the services
    cmd: python -m stages.remaining
    params:
      - remaining
      - plan
      - label
      - threshold.cost_missed
      - threshold.cost_false_alarm
      - threshold.cost_repair
      - forecast.signal
      - forecast.limit
      - forecast.direction
    deps:
      - data/readings
      - data/dataset.zip
      - data/split.zip
      - data/transforms.zip
      - stages/remaining.py
      - forewarn
    outs:
      - data/frozen/remaining.zip
      - data/studies/remaining.zip
    metrics:
      - metrics/remaining.json: {cache: false}

  forecast:
    desc: Fit and measure the early warning
    cmd: python -m stages.forecast
    params: [forecast, alarm]
    deps:
      - data/readings
      - data/dataset.zip
      - data/split.zip
      - data/transforms.zip
      - stages/forecast.py
      - forewarn
    outs:
      - data/frozen/forecast.zip
      - data/studies/forecast.zip
    metrics:
      - metrics/forecast.json: {cache: false}

  bundle:
    desc: Pack the frozen models
    cmd: python -m stages.bundle
    params: [label, log, data.path]
    deps:
      - data/readings
      - data/dataset.zip
      - data/split.zip
      - data/transforms.zip
      - data/frozen
      - stages/bundle.py
      - forewarn
    outs:
      - models/model.forewarn

  report:
    desc: Write the report
    cmd: python -m stages.report
    params: [report]
    deps:
      - data/dataset.zip
      - data/split.zip
      - data/training.zip
      - data/profile.zip
      - data/comparison.zip
      - data/selection.zip
      - data/operating.zip
      - data/evaluation.zip
      - data/explanation.zip
      - data/backtest.zip
      - data/studies
      - plots/data
      - plots/risk
      - stages/report.py
      - forewarn
    outs:
      - report.html
      - tables
      - data/headline.txt
      - plots/report

plots:
  - plots/precision_recall.csv: {x: recall, y: precision, title: Precision and recall on the test rows}
  - plots/roc.csv: {x: false_positive_rate, y: recall, title: ROC on the test rows}
  - plots/cost.csv: {x: threshold, y: cost, title: Cost out of fold}
  - plots/reliability.csv: {x: predicted, y: observed, title: Reliability out of fold}

artifacts:
  model:
    path: models/model.forewarn
    type: model
    desc: The frozen risk model, health monitor and forecaster
