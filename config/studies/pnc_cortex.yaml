# The SiMMR paper's cortical analysis of the Philadelphia Neurodevelopmental Cohort.
# The workflow runs it on a synthetic stand-in. With the real data, copy this file and change
# the paths.
subjects:
  path: participants.tsv
  continuous: [age]

modalities:
  thickness:
    kind: surface
    path: ["{subject}/surf/lh.thickness.fsaverage5.mgh", "{subject}/surf/rh.thickness.fsaverage5.mgh"]
  sulcal depth:
    kind: surface
    path: ["{subject}/surf/lh.sulc.fsaverage5", "{subject}/surf/rh.sulc.fsaverage5"]

tests:
  age: {term: age, adjust: [sex]}

inference: published
pcs: [3]
permutations: 999
resampling: {sizes: [10, 20, 30, 40, 50]}
