version: 1
name: every key
synthetic: true
subjects:
  path: participants.tsv
  id: participant_id
  missing_codes: [-9999]
  categorical: [site]
  continuous: [age]
  include: age >= 8
  derive: {group: {from: participant_id, pattern: "^[a-z]+"}}
  decimal: ","
  encoding: cp1252
  sheet: people
modalities:
  thickness:
    kind: table
    path: [lh.tsv, rh.tsv]
    id: participant_id
    subject_column: scan_id
    columns: "*_thickness"
    exclude: ["*MeanThickness*"]
    include: visit == 1
    standardize: true
    missing: impute
    distance: cityblock
    weight: 2
  given: {kind: distances, path: distances.csv}
  cortex: {kind: surface, path: ["{subject}.lh.mgz", "{subject}.rh.mgz"], map: 1}
  rest:
    {kind: connectivity, path: "rest/{subject}.1D", content: timeseries, rows: regions, volumes: 120, shrinkage: 0.1}
  task:
    {kind: connectivity, path: "task/{subject}.mat", content: correlation, diagonal: zero, variable: fc, scan_length: volumes}
  activity:
    kind: actigraphy
    path: "watch/{subject}.csv"
    timestamp: [date, time]
    activity: counts
    days: days
    nonwear_hours: 5
    nonwear_counts: 3
    max_missing: 0.2
    date_order: day_first
    timezone: Europe/Oslo
  mood: {kind: ema, path: ema.csv, items: [sad, anxious], day: day, prompt: beep, schedule: ["09:00"]}
  gm: {kind: volume, path: "{subject}/gm.nii", fwhm: 10, voxel_size: 3, mask: {threshold: 0.2}}
  fa: {kind: volume, path: "{subject}/fa.nii", mask: {threshold: 0.4, maps: "{subject}/wm.nii"}}
  md: {kind: volume, path: "{subject}/md.nii", mask: {path: mask.nii}, missing: drop_subjects}
  alff:
    {kind: alff, path: "{subject}/bold.nii", tr: 2, measure: power, band: [0.01, 0.1], motion: "{subject}.par", motion_format: fsl, mask: {from: gm}}
tests:
  age: {term: "bs(age, df=4)", adjust: [sex, site], features: true, power: [50, 100]}
  diagnosis: {term: diagnosis, adjust: [age, sex], modalities: [rest, mood], strata: site, family: family_id}
inference: published
pcs: [3, 0.8]
pc_statistic: wilks
scaling: trace
correction: lingoes
parametric: false
small_p: true
permutations: 999
seed: 1
resampling: {sizes: [20, 30], draws: 500, permutations: 499, alpha: 0.01, most_pcs: 5}
fusion:
  modalities: [thickness, gm, fa, alff]
  components: 5
  phenotypes: [age, "measure_*"]
  adjust: [bmi]
  confounds: [site]
  figures: [{component: 2, phenotype: bmi}]
