- id: fleetgen
  name: fleetgen render --check
  description: Fails if the policy has errors, or if its rendered output is out of date.
  entry: fleetgen render --check
  language: python
  pass_filenames: false
  always_run: true
