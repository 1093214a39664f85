data:
  path: data/raw/train_FD001.txt
  test: data/raw/test_FD001.txt
  unit: unit
  time: cycle
  sensors: [sensor 2, sensor 3, sensor 4, sensor 7, sensor 8, sensor 9, sensor 11,
    sensor 12, sensor 13, sensor 14, sensor 15, sensor 17, sensor 20, sensor 21]
label:
  run_to_failure: true
  test_remaining: data/raw/RUL_FD001.txt
  horizon: 30
read:
  header: [unit, cycle, setting 1, setting 2, setting 3,
    sensor 1, sensor 2, sensor 3, sensor 4, sensor 5, sensor 6, sensor 7,
    sensor 8, sensor 9, sensor 10, sensor 11, sensor 12, sensor 13, sensor 14,
    sensor 15, sensor 16, sensor 17, sensor 18, sensor 19, sensor 20, sensor 21]
health:
  bands: [50, 125, 200]
report:
  title: C-MAPSS FD001 turbofans
  note: >-
    The data is simulated: C-MAPSS FD001, by A. Saxena and K. Goebel (NASA Prognostics Center of
    Excellence). The costs are assumptions.
