# The SiMMR paper's connectivity analysis of the Philadelphia Neurodevelopmental Cohort.
# The workflow runs it on a synthetic stand-in. With the real data, copy this file and change
# the paths.
subjects:
  path: participants.tsv
  continuous: [age]

# The paper does not say how it took the logarithm of singular Pearson matrices; shrinkage is ours.
modalities:
  structural: {kind: connectivity, path: "sc/{subject}.csv", content: structural}
  rest: {kind: connectivity, path: "rest/{subject}.1D", content: timeseries, shrinkage: 0.1}
  n-back: {kind: connectivity, path: "nback/{subject}.mat", content: correlation, shrinkage: 0.1}

tests:
  age: {term: age, adjust: [sex, rest_motion, nback_motion, dwi_motion]}

inference: published
pcs: [3]
permutations: 999
resampling: {sizes: [15, 20, 30, 40, 50]}
