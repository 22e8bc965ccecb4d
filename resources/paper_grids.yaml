# The SiMMR paper's simulations, in the format of `simulation: grids`. A cell that several
# grids hold is computed once, for the first.
table1: &table1
  title: "Table 1: binary covariate"
  effect: [none, "1", 25%, 50%]
  n_subjects: [25, 100]
  n_modalities: [2, 10]
  n_features: [5, 100]
  correlation: [exchangeable_low, exchangeable_high, ar1]

supplementary_figure2: &against_k
  <<: *table1
  title: "Supplementary Figure 2: power against K, N = 25 (the grid is ours)"
  effect: ["1", 25%, 50%]
  n_subjects: [25]
  pcs: [2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25]
  against: pcs

supplementary_figure3:
  <<: *against_k
  title: "Supplementary Figure 3: power against K, N = 100 (the grid is ours)"
  n_subjects: [100]

supplementary_table1: &ar1
  <<: *table1
  title: "Supplementary Table 1: AR(1) correlation, binary covariate"
  correlation: [ar1]
  pcs: [3, 10, 15]

figure2: &against_q
  <<: *table1
  title: "Figure 2: power against Q, M = 2, N = 25 (the grid of Q is ours)"
  effect: ["1", 25%, 50%, all]
  n_subjects: [25]
  n_modalities: [2]
  n_features: [5, 10, 25, 50, 100]
  against: n_features

supplementary_figure1:
  <<: *against_q
  title: "Supplementary Figure 1: power against Q, M = 2, N = 100 (the grid of Q is ours)"
  n_subjects: [100]

supplementary_table2:
  <<: *table1
  title: "Supplementary Table 2: exchangeable correlation, continuous covariate (the grid is ours)"
  correlation: [exchangeable_low, exchangeable_high]
  covariate: [continuous]

supplementary_table3:
  <<: *ar1
  title: "Supplementary Table 3: AR(1) correlation, continuous covariate (the grid is ours)"
  covariate: [continuous]

supplementary_figure5:
  <<: *against_q
  title: "Supplementary Figure 5: power against Q, continuous covariate, M = 2, N = 25 (the grid is ours)"
  covariate: [continuous]

supplementary_figure6:
  <<: *table1
  title: "Supplementary Figure 6: effect in one modality, N = 100, Q = 25 (the grid is ours)"
  effect: ["1", 25%, 50%]
  n_subjects: [100]
  n_modalities: [2, 4, 7, 10]
  n_features: [25]
  affected: [first]
  against: n_modalities

table1_robust:
  <<: *table1
  title: "Table 1's grid under robust inference"
  inference: robust
  pcs: [3, 10]
