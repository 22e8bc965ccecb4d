# 32 mice of four strains (Wang et al. 2020, NeuroImage, doi 10.1016/j.neuroimage.2020.117274).
# The workflow fetches the tables to results/data/mice/, and reads these paths from there.
subjects:
  path: participants.csv

modalities:
  connectome: {kind: table, path: connectome.csv}
  fa: {kind: table, path: fa.csv}
  volume: {kind: table, path: volume.csv, standardize: true}

tests:
  strain: {term: strain, adjust: [sex]}
  sex: {term: sex, adjust: [strain]}
