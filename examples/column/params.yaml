data:
  path: data/raw/column.csv
  unit: Run
  time: Time
  sensors:
    - Pressure drop [Pa]
    - Heater [kW]
    - Feed [kg/h]
    - Vapour [kg/h]
    - Top temperature [°C]
forecast:
  signal: Pressure drop [Pa]
  limit: 200
report:
  title: Distillation column
  note: The data is simulated, so these figures say nothing of a real column.
