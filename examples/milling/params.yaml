data:
  path: data/raw/milling.csv
  order: UDI
  sensors:
    - Air temperature [K]
    - Process temperature [K]
    - Rotational speed [rpm]
    - Torque [Nm]
    - Tool wear [min]
  categories: [Type]
  identifiers: [UDI, Product ID]
  modes: [TWF, HDF, PWF, OSF, RNF]
label:
  column: Machine failure
features:
  derived:
    Power [W]: "`Torque [Nm]` * `Rotational speed [rpm]` * 2 * pi / 60"
    Temperature difference [K]: "`Process temperature [K]` - `Air temperature [K]`"
    Strain [min Nm]: "`Torque [Nm]` * `Tool wear [min]`"
quality:
  ranges:
    Air temperature [K]: [250, 350]
    Process temperature [K]: [250, 400]
    Rotational speed [rpm]: [0, null]
    Torque [Nm]: [0, null]
    Tool wear [min]: [0, null]
  rules:
    - "`Process temperature [K]` >= `Air temperature [K]`"
  pairs:
    - ["Rotational speed [rpm]", "Torque [Nm]"]
    - ["Tool wear [min]", "Power [W]"]
    - ["Temperature difference [K]", "Rotational speed [rpm]"]
report:
  title: Milling machine
  note: >-
    The data is simulated, so these figures say nothing of a real machine.
    The costs are assumptions.
