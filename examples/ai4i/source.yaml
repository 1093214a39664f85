# Set these in the example's params.yaml to keep the figures of docs/results.md, whatever the
# defaults become. Without `rules`, the candidates are those of the published workflow.
split:
  seed: 42
  test_size: 0.2
  folds: 5
compare:
  seed: 42
  candidates: [baseline, logistic, balanced_logistic, l1_logistic, tree, forest, xgboost, balanced_xgboost, rules]
  forest_trees: 300
  boosting_rounds: 300
tune:
  forest_trials: 20
  xgboost_trials: 30
  stop_early: false
  blend: false
threshold:
  rule: recall
  min_recall: 0.8
