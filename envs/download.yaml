# Fetching the example data.
channels: [conda-forge]
dependencies:
  - python=3.12.12
  - numpy=2.4.6
  - pip=25.3
