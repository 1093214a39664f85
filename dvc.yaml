stages:
  ingest:
    desc: Read the files into one typed table
    cmd: python -m stages.ingest
    params: [data, label, read, log]
    deps:
      - data/raw
      - ${data.path}
      - stages/ingest.py
      - forewarn/__init__.py
      - forewarn/alarms/events.py
      - forewarn/alarms/policy.py
      - forewarn/core
      - forewarn/data/dataset.py
      - forewarn/data/failure_log.py
      - forewarn/data/ingest.py
      - forewarn/data/labels.py
      - forewarn/data/order.py
      - forewarn/history/lives.py
      - forewarn/history/running.py
      - forewarn/history/tracker.py
      - forewarn/read
    outs:
      - data/readings.parquet
      - data/dataset.zip
      - data/intake.zip

  quality:
    desc: Check the table; an error stops the run
    cmd: python -m stages.quality
    params: [quality, features, data.path]
    deps:
      - data/readings.parquet
      - data/dataset.zip
      - data/intake.zip
      - stages/quality.py
      - forewarn/__init__.py
      - forewarn/alarms/events.py
      - forewarn/alarms/policy.py
      - forewarn/alarms/ranking.py
      - forewarn/core
      - forewarn/data/dataset.py
      - forewarn/data/failure_log.py
      - forewarn/data/findings.py
      - forewarn/data/ingest.py
      - forewarn/data/labels.py
      - forewarn/data/leaks.py
      - forewarn/data/order.py
      - forewarn/data/profile.py
      - forewarn/data/quality.py
      - forewarn/data/time_checks.py
      - forewarn/figures/data.py
      - forewarn/figures/style.py
      - forewarn/history/lives.py
      - forewarn/history/running.py
      - forewarn/history/tracker.py
      - forewarn/read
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
      - data/readings.parquet
      - data/dataset.zip
      - metrics/quality.json
      - stages/split.py
      - forewarn/__init__.py
      - forewarn/alarms/events.py
      - forewarn/alarms/policy.py
      - forewarn/core
      - forewarn/data/dataset.py
      - forewarn/data/split.py
      - forewarn/data/splitting.py
      - forewarn/history/lives.py
      - forewarn/history/running.py
      - forewarn/history/tracker.py
      - forewarn/read
    outs:
      - data/split.zip

  features:
    desc: Compute the training rows' features
    cmd: python -m stages.features
    params: [features, history]
    deps:
      - data/readings.parquet
      - data/dataset.zip
      - data/split.zip
      - stages/features.py
      - forewarn/__init__.py
      - forewarn/alarms/events.py
      - forewarn/alarms/policy.py
      - forewarn/core
      - forewarn/data/dataset.py
      - forewarn/data/split.py
      - forewarn/history
      - forewarn/read
      - forewarn/risk/model/features.py
      - forewarn/risk/training.py
    outs:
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
      - forewarn/__init__.py
      - forewarn/alarms/events.py
      - forewarn/alarms/policy.py
      - forewarn/alarms/ranking.py
      - forewarn/core
      - forewarn/data/dataset.py
      - forewarn/data/split.py
      - forewarn/history
      - forewarn/read
      - forewarn/risk/learn/compare.py
      - forewarn/risk/learn/fitting.py
      - forewarn/risk/learn/linear.py
      - forewarn/risk/learn/problem.py
      - forewarn/risk/learn/rule_search.py
      - forewarn/risk/learn/rules.py
      - forewarn/risk/model
      - forewarn/risk/results.py
      - forewarn/risk/training.py
      - forewarn/trees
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
      - forewarn/__init__.py
      - forewarn/alarms/events.py
      - forewarn/alarms/policy.py
      - forewarn/alarms/ranking.py
      - forewarn/core
      - forewarn/data/dataset.py
      - forewarn/data/split.py
      - forewarn/history
      - forewarn/read
      - forewarn/risk/learn/calibrate.py
      - forewarn/risk/learn/fitting.py
      - forewarn/risk/learn/linear.py
      - forewarn/risk/learn/problem.py
      - forewarn/risk/learn/rule_search.py
      - forewarn/risk/learn/rules.py
      - forewarn/risk/learn/search.py
      - forewarn/risk/learn/tune.py
      - forewarn/risk/model
      - forewarn/risk/results.py
      - forewarn/risk/training.py
      - forewarn/trees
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
      - forewarn/__init__.py
      - forewarn/alarms
      - forewarn/core
      - forewarn/data/dataset.py
      - forewarn/data/split.py
      - forewarn/history
      - forewarn/read
      - forewarn/risk/model
      - forewarn/risk/results.py
      - forewarn/risk/threshold.py
      - forewarn/risk/training.py
      - forewarn/trees/ensemble.py
    outs:
      - data/risk_model.zip
      - data/operating.zip
      - plots/cost.csv: {cache: false}
      - plots/reliability.csv: {cache: false}
    metrics:
      - metrics/cv.json: {cache: false}

  evaluate:
    desc: Score the test rows
    cmd: python -m stages.evaluate
    params: [evaluate, history, threshold]
    deps:
      - data/readings.parquet
      - data/dataset.zip
      - data/split.zip
      - data/risk_model.zip
      - stages/evaluate.py
      - forewarn/__init__.py
      - forewarn/alarms
      - forewarn/core
      - forewarn/data/dataset.py
      - forewarn/data/planning.py
      - forewarn/data/split.py
      - forewarn/history
      - forewarn/read
      - forewarn/risk/evaluate.py
      - forewarn/risk/held_out.py
      - forewarn/risk/model
      - forewarn/risk/results.py
      - forewarn/risk/threshold.py
      - forewarn/risk/training.py
      - forewarn/trees/ensemble.py
    outs:
      - data/evaluation.zip
      - plots/precision_recall.csv: {cache: false}
      - plots/roc.csv: {cache: false}
    metrics:
      - metrics/test.json: {cache: false}

  explain:
    desc: Explain the frozen model, and draw the risk figures
    cmd: python -m stages.explain
    params: [explain, history]
    deps:
      - data/readings.parquet
      - data/dataset.zip
      - data/split.zip
      - data/risk_model.zip
      - data/comparison.zip
      - data/selection.zip
      - data/operating.zip
      - data/evaluation.zip
      - stages/explain.py
      - forewarn/__init__.py
      - forewarn/alarms
      - forewarn/core
      - forewarn/data/dataset.py
      - forewarn/data/planning.py
      - forewarn/data/split.py
      - forewarn/figures/risk.py
      - forewarn/figures/style.py
      - forewarn/figures/timeline.py
      - forewarn/history
      - forewarn/read
      - forewarn/risk/evaluate.py
      - forewarn/risk/explain.py
      - forewarn/risk/held_out.py
      - forewarn/risk/model
      - forewarn/risk/results.py
      - forewarn/risk/threshold.py
      - forewarn/risk/training.py
      - forewarn/trees/ensemble.py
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
      - forewarn/__init__.py
      - forewarn/alarms
      - forewarn/core
      - forewarn/data/dataset.py
      - forewarn/data/split.py
      - forewarn/history
      - forewarn/read
      - forewarn/risk/backtest.py
      - forewarn/risk/learn
      - forewarn/risk/model
      - forewarn/risk/results.py
      - forewarn/risk/training.py
      - forewarn/trees
    outs:
      - data/backtest.zip

  cluster:
    desc: Find operating modes and sensor groups
    cmd: python -m stages.cluster
    params: [cluster, compare]
    deps:
      - data/readings.parquet
      - data/dataset.zip
      - data/split.zip
      - data/training.zip
      - data/features.npy
      - stages/cluster.py
      - forewarn/__init__.py
      - forewarn/alarms/events.py
      - forewarn/alarms/policy.py
      - forewarn/alarms/ranking.py
      - forewarn/core
      - forewarn/data/dataset.py
      - forewarn/data/split.py
      - forewarn/history
      - forewarn/read
      - forewarn/risk/learn/compare.py
      - forewarn/risk/learn/fitting.py
      - forewarn/risk/learn/linear.py
      - forewarn/risk/learn/problem.py
      - forewarn/risk/learn/rule_search.py
      - forewarn/risk/learn/rules.py
      - forewarn/risk/model
      - forewarn/risk/results.py
      - forewarn/risk/training.py
      - forewarn/structure
      - forewarn/trees
    outs:
      - data/structure.zip
    metrics:
      - metrics/cluster.json: {cache: false}

  health:
    desc: Fit and measure the health monitor
    cmd: python -m stages.health
    params: [health, history, alarm]
    deps:
      - data/readings.parquet
      - data/dataset.zip
      - data/split.zip
      - stages/health.py
      - forewarn/__init__.py
      - forewarn/alarms/events.py
      - forewarn/alarms/policy.py
      - forewarn/core
      - forewarn/data/dataset.py
      - forewarn/data/planning.py
      - forewarn/data/split.py
      - forewarn/health
      - forewarn/history
      - forewarn/read
    outs:
      - data/health_monitor.zip
      - data/health.zip
    metrics:
      - metrics/health.json: {cache: false}

  forecast:
    desc: Fit and measure the early warning
    cmd: python -m stages.forecast
    params: [forecast, alarm]
    deps:
      - data/readings.parquet
      - data/dataset.zip
      - data/split.zip
      - stages/forecast.py
      - forewarn/__init__.py
      - forewarn/alarms/events.py
      - forewarn/alarms/policy.py
      - forewarn/core
      - forewarn/data/dataset.py
      - forewarn/data/split.py
      - forewarn/forecast
      - forewarn/history
      - forewarn/read
      - forewarn/trees
    outs:
      - data/forecaster.zip
      - data/forecast.zip
    metrics:
      - metrics/forecast.json: {cache: false}

  bundle:
    desc: Pack the frozen models
    cmd: python -m stages.bundle
    params: [alarm, history, label, log, data.path]
    deps:
      - data/readings.parquet
      - data/dataset.zip
      - data/split.zip
      - data/risk_model.zip
      - data/health_monitor.zip
      - data/forecaster.zip
      - stages/bundle.py
      - forewarn/__init__.py
      - forewarn/alarms/events.py
      - forewarn/alarms/policy.py
      - forewarn/core
      - forewarn/data/dataset.py
      - forewarn/data/split.py
      - forewarn/forecast/forecaster.py
      - forewarn/forecast/predictors.py
      - forewarn/forecast/states.py
      - forewarn/forecast/windows.py
      - forewarn/health/monitor.py
      - forewarn/health/normal.py
      - forewarn/history
      - forewarn/read
      - forewarn/risk/model
      - forewarn/serve/bundle.py
      - forewarn/serve/drift.py
      - forewarn/serve/pack.py
      - forewarn/trees/ensemble.py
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
      - data/structure.zip
      - data/health.zip
      - data/forecast.zip
      - plots/data
      - plots/risk
      - stages/report.py
      - forewarn/__init__.py
      - forewarn/alarms
      - forewarn/core
      - forewarn/data/dataset.py
      - forewarn/data/failure_log.py
      - forewarn/data/findings.py
      - forewarn/data/ingest.py
      - forewarn/data/labels.py
      - forewarn/data/leaks.py
      - forewarn/data/order.py
      - forewarn/data/planning.py
      - forewarn/data/profile.py
      - forewarn/data/quality.py
      - forewarn/data/split.py
      - forewarn/data/time_checks.py
      - forewarn/figures/forecast.py
      - forewarn/figures/health.py
      - forewarn/figures/structure.py
      - forewarn/figures/style.py
      - forewarn/figures/timeline.py
      - forewarn/forecast/compare.py
      - forewarn/forecast/fitting.py
      - forewarn/forecast/forecaster.py
      - forewarn/forecast/learn.py
      - forewarn/forecast/predictors.py
      - forewarn/forecast/record.py
      - forewarn/forecast/results.py
      - forewarn/forecast/states.py
      - forewarn/forecast/windows.py
      - forewarn/health/learn.py
      - forewarn/health/monitor.py
      - forewarn/health/normal.py
      - forewarn/health/results.py
      - forewarn/history
      - forewarn/read
      - forewarn/report
      - forewarn/risk/evaluate.py
      - forewarn/risk/explain.py
      - forewarn/risk/held_out.py
      - forewarn/risk/model
      - forewarn/risk/results.py
      - forewarn/risk/threshold.py
      - forewarn/risk/training.py
      - forewarn/structure/results.py
      - forewarn/trees
    outs:
      - report.html
      - tables
      - data/headline.txt
      - plots/forecast
      - plots/health
      - plots/structure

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
