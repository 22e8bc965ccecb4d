# Writing the synthetic stand-ins.
channels: [conda-forge]
dependencies:
  - python=3.12.12
  - nibabel=5.4.2
  - nilearn=0.13.1
  - numpy=2.4.6
  - pandas=3.0.6
  - psutil=7.2.2
  - scipy=1.17.1
  - tqdm=4.70.1
