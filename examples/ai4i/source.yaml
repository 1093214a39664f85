# Set these in the example's params.yaml to run the published workflow and nothing more.
split:
  seed: 42
compare:
  seed: 42
  candidates: [baseline, logistic, balanced_logistic, l1_logistic, tree, forest, xgboost, balanced_xgboost]
tune:
  blend: false
  calibrate: false
