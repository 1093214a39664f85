data:
  path: data/raw/readings.csv
  unit: Pump
  time: Time
  sensors:
    - Speed [rpm]
    - Vibration [mm/s]
    - Bearing temperature [°C]
    - Pressure [bar]
    - Flow [m³/h]
    - Current [A]
  running: "`Speed [rpm]` > 500"
label:
  log: data/raw/maintenance.csv
  horizon: 48h
log:
  unit: Pump
  time: Start
  end: End
  kind: Kind
  failures: [Breakdown]
  repairs: [Overhaul]
report:
  title: Pump fleet
  note: >-
    The data is simulated, so these figures say nothing of a real fleet.
    The costs are assumptions.
