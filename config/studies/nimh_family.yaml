# The SiMMR paper's analysis of the NIMH Family Study of Affective Spectrum Disorders.
# The workflow runs it on a synthetic stand-in. With the real data, copy this file and change
# the paths.
subjects:
  path: participants.csv
  continuous: [age]

modalities:
  activity: {kind: actigraphy, path: "actiware/{subject}.csv"}
  mood:
    kind: ema
    path: ema.csv
    items: [active, anxious, energetic, sad, distracted, irritable]

tests:
  diagnosis: {term: diagnosis, adjust: [age, sex]}

inference: published
pcs: [3]
permutations: 999
resampling: {sizes: [20, 30, 40, 50]}
