data:
  path: data/raw/skab
  time: datetime
  sensors:
    - Accelerometer1RMS
    - Accelerometer2RMS
    - Current
    - Pressure
    - Temperature
    - Thermocouple
    - Voltage
    - Volume Flow RateRMS
label:
  column: anomaly
history:
  baseline: 400
health:
  scope: machine
report:
  title: SKAB pump rig
  note: >-
    Real data, labelled by its authors: SKAB v0.9, by I. Katser and V. Kozitsin (Skoltech, GPL-3.0).
    The costs are assumptions.
