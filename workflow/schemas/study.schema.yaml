$schema: https://json-schema.org/draft/2020-12/schema
title: The study file
type: object
additionalProperties: false
required: [subjects, modalities]
properties:
  version: {const: 1, default: 1, description: "The version of this format."}
  name: {type: string, minLength: 1, description: "The folder under `results/`. Default: the study file's name without its extension."}
  synthetic: {type: boolean, default: false, description: "Marks every table, figure and page as a synthetic stand-in."}
  subjects: {$ref: "#/$defs/subjects", description: "The table of subjects and their covariates."}
  modalities:
    description: "Each modality under a name of your choice."
    type: object
    minProperties: 1
    additionalProperties: {$ref: "#/$defs/modality"}
  tests:
    description: "Each test under a name of your choice."
    type: object
    default: {}
    additionalProperties: {$ref: "#/$defs/test"}
  inference: {enum: [robust, published], default: robust, description: "`published` is the papers' method, which assumes equal spread."}
  pcs: {type: array, items: {type: number, exclusiveMinimum: 0}, description: "K for each SiMMR-PC(K), or a share of variance between 0 and 1. Default: 3 and 10, shrunk to what the sample allows."}
  pc_statistic: {enum: [pillai, wilks, hotelling, roy], default: pillai, description: "SiMMR-PC's statistic under published inference."}
  scaling: {enum: [max, trace, dvar, none], default: max, description: "What each kernel is divided by before pooling: its largest eigenvalue, its trace, its root mean square, or nothing."}
  correction: {enum: [cailliez, lingoes, none], default: cailliez, description: "The constant added to distances that are not Euclidean."}
  parametric: {type: boolean, description: "Whether to add KMR and MMR. Default: only under published inference."}
  small_p: {type: boolean, default: false, description: "Estimate p by tail sampling where ten or fewer shuffles reach the observed value."}
  permutations: {type: integer, minimum: 19, maximum: 10000000, default: 9999, description: "Shuffles for each test."}
  seed: {type: integer, minimum: 0, default: 0, description: "With the inputs, the only thing that results depend on."}
  resampling: {$ref: "#/$defs/resampling", description: "Rejection rates over subsamples of the cohort."}
  fusion: {$ref: "#/$defs/fusion", description: "Linked components (MMIVA), and their associations with phenotypes (MANCOVA)."}

$defs:
  subjects:
    title: subjects
    type: object
    additionalProperties: false
    required: [path]
    properties:
      path: {type: string, minLength: 1, description: "A CSV, TSV, xlsx or Parquet file with one row for each subject."}
      id: &id {$ref: "#/$defs/names", description: "The column of IDs; several are joined by `_`. Default: the first column."}
      include: &include {type: string, description: "A condition on the columns, such as `age >= 8 and site != \"A\"`. Other rows are left out."}
      categorical: {$ref: "#/$defs/names", default: [], description: "Columns to treat as labels."}
      continuous: {$ref: "#/$defs/names", default: [], description: "Columns to treat as numbers."}
      derive:
        description: "New columns, each `{from: column, pattern: regex}`: the first group of the pattern, or its whole match."
        type: object
        default: {}
        additionalProperties:
          type: object
          additionalProperties: false
          required: [from, pattern]
          properties: {from: {type: string}, pattern: {type: string}}
      missing_codes: &missing_codes {type: array, items: {type: [string, number]}, description: "Values that mean missing, beside blank, NA, n/a, NaN, #N/A, null and a lone point."}
      decimal: &decimal {enum: [".", ","], description: "The decimal mark, needed only where the file leaves it open."}
      encoding: &encoding {type: string, description: "The text encoding, if not UTF-8."}
      sheet: &sheet {type: string, description: "The worksheet, if several hold data."}

  test:
    title: tests
    type: object
    additionalProperties: false
    required: [term]
    properties:
      term: {$ref: "#/$defs/names", description: "The term to test, or several to test together."}
      adjust: {$ref: "#/$defs/names", default: [], description: "Nuisance terms."}
      modalities: {$ref: "#/$defs/names", description: "The modalities to test. Default: all."}
      strata: {type: string, description: "A column, such as site; subjects are shuffled only within its levels."}
      family: {type: string, description: "A column that groups relatives, or the visits of one person."}
      features: {type: boolean, default: false, description: "Also test each feature, with family-wise corrected p, and write maps."}
      power: {type: array, default: [], items: {type: integer, minimum: 6}, description: "Sample sizes at which to project power from this cohort as a pilot."}

  resampling:
    title: resampling
    type: object
    additionalProperties: false
    required: [sizes]
    properties:
      sizes: {type: array, minItems: 1, uniqueItems: true, items: {type: integer, minimum: 6}, description: "Subjects in each subsample."}
      draws: {type: integer, minimum: 10, maximum: 1000000, default: 1000, description: "Subsamples of each size."}
      permutations: {type: integer, minimum: 19, maximum: 99999, default: 999, description: "Shuffles for each subsample."}
      alpha: {type: number, exclusiveMinimum: 0, exclusiveMaximum: 1, default: 0.05, description: "A test rejects where p ≤ alpha."}
      most_pcs: {type: integer, minimum: 0, maximum: 100, default: 10, description: "SiMMR-PC(K) is run for each K up to this."}

  fusion:
    title: fusion
    type: object
    additionalProperties: false
    properties:
      modalities: {$ref: "#/$defs/names", description: "Two or more modalities that have features. Default: all."}
      components: {type: integer, minimum: 1, maximum: 500, default: 20, description: "Components for each modality."}
      phenotypes: {$ref: "#/$defs/names", default: [], description: "Terms to test. `measure_*` stands for all the columns that it matches."}
      adjust: {$ref: "#/$defs/names", default: [], description: "Nuisance terms of those tests. The confounds, rSN and mean displacement join them."}
      confounds: {$ref: "#/$defs/names", default: [], description: "Columns, such as site, that are regressed out of the features."}
      strata: {type: string, description: "A column; subjects are shuffled only within its levels."}
      family: {type: string, description: "A column that groups relatives, who are held out and shuffled together."}
      figures:
        description: "More figures, each `{component: 3, phenotype: bmi}`."
        type: array
        default: []
        items:
          type: object
          additionalProperties: false
          required: [component, phenotype]
          properties: {component: {type: integer, minimum: 1}, phenotype: {type: string}}

  modality:
    type: object
    required: [kind]
    properties:
      kind: {enum: [table, distances, surface, connectivity, actigraphy, ema, volume, alff]}
    allOf:
      - {if: {required: [kind], properties: {kind: {const: table}}}, then: {$ref: "#/$defs/table"}}
      - {if: {required: [kind], properties: {kind: {const: distances}}}, then: {$ref: "#/$defs/distances"}}
      - {if: {required: [kind], properties: {kind: {const: surface}}}, then: {$ref: "#/$defs/surface"}}
      - {if: {required: [kind], properties: {kind: {const: connectivity}}}, then: {$ref: "#/$defs/connectivity"}}
      - {if: {required: [kind], properties: {kind: {const: actigraphy}}}, then: {$ref: "#/$defs/actigraphy"}}
      - {if: {required: [kind], properties: {kind: {const: ema}}}, then: {$ref: "#/$defs/ema"}}
      - {if: {required: [kind], properties: {kind: {const: volume}}}, then: {$ref: "#/$defs/volume"}}
      - {if: {required: [kind], properties: {kind: {const: alff}}}, then: {$ref: "#/$defs/alff"}}

  table:
    title: "kind: table"
    additionalProperties: false
    required: [path]
    properties:
      kind: {}
      path: {$ref: "#/$defs/names", description: "One or more tables, joined by ID; or with `{subject}`, one file for each subject."}
      id: {$ref: "#/$defs/names", description: "The column of IDs or, in one subject's file, of region names. Default: the first column."}
      columns: {$ref: "#/$defs/names", description: "Names or patterns with `*` and `?`. Default: all but the ID."}
      exclude: {$ref: "#/$defs/names", default: [], description: "Names or patterns of columns or, in one subject's file, regions to leave out."}
      include: *include
      standardize: {type: boolean, description: "Whether to give each column unit variance. Default: no, but you are asked if three columns dominate."}
      missing: &missing {enum: [error, drop_features, drop_subjects, impute], default: error, description: "What to do about missing values; `impute` fills in the feature's mean."}
      distance: &distance {type: string, default: euclidean, description: "`euclidean`, or any metric of SciPy's `pdist`."}
      weight: &weight {type: number, exclusiveMinimum: 0, maximum: 1000000, default: 1, description: "Multiplies the modality's scaled kernel in the pool."}
      subject_column: &subject_column {type: string, description: "The column of the subjects table that holds this modality's IDs, if not the ID column."}
      missing_codes: *missing_codes
      decimal: *decimal
      encoding: *encoding
      sheet: *sheet

  distances:
    title: "kind: distances"
    additionalProperties: false
    required: [path]
    properties:
      kind: {}
      path: {type: string, minLength: 1, description: "A square table with the IDs in its first column and in its header."}
      weight: *weight
      subject_column: *subject_column
      decimal: *decimal
      encoding: *encoding
      sheet: *sheet

  surface:
    title: "kind: surface"
    additionalProperties: false
    required: [path]
    properties:
      kind: {}
      path: {$ref: "#/$defs/names", description: "A pattern with `{subject}`, or one for each hemisphere: .mgh, .mgz, FreeSurfer morphometry, GIFTI or CIFTI dscalar."}
      map: {type: [string, integer], description: "The name or number (from 1) of the map, if a file holds several."}
      missing: *missing
      distance: *distance
      weight: *weight
      subject_column: *subject_column

  connectivity:
    title: "kind: connectivity"
    additionalProperties: false
    required: [path, content]
    properties:
      kind: {}
      path: {type: string, description: "A pattern with `{subject}`: text, .npy, .mat, CIFTI pconn or ptseries, or an edge list."}
      content: {enum: [correlation, fisher_z, timeseries, structural], description: "What the files hold."}
      rows: {enum: [time, regions], default: time, description: "What the rows of a time series are."}
      volumes: {type: integer, minimum: 3, description: "Time points kept from the start of each series; shorter series are left out. Default: the shortest length."}
      shrinkage: {type: number, minimum: 0, exclusiveMaximum: 1, default: 0, description: "s in (1 - s)C + sI, the same for all subjects."}
      diagonal: {enum: [one, zero], default: one, description: "`zero` for correlation matrices stored without their diagonal."}
      scan_length: {type: string, description: "A column with the time points behind each ready-made matrix; it joins the nuisance terms."}
      variable: {type: string, description: "The variable in a .mat file that holds several."}
      missing: {enum: [error, drop_features, drop_subjects], default: error, description: "What to do about parcels without signal; `drop_features` drops them for all."}
      distance: {type: string, description: "Default: `log-euclidean`, or `frobenius` for structural matrices."}
      weight: *weight
      subject_column: *subject_column
      decimal: *decimal
      encoding: *encoding

  actigraphy:
    title: "kind: actigraphy"
    additionalProperties: false
    required: [path]
    properties:
      kind: {}
      path: {type: string, description: "A pattern with `{subject}`: Actiware CSV, AWD, or a table of time stamps and counts."}
      timestamp: &timestamp {$ref: "#/$defs/names", description: "The column of time stamps, or a date and a time column. Default: `timestamp`."}
      activity: {type: string, description: "The column of counts. Default: `activity`, or Actiware's own."}
      days: {type: string, description: "A column of the subjects table with the days to keep from the start of each recording."}
      nonwear_hours: {type: number, exclusiveMinimum: 0, default: 6, description: "A longer run with no count above `nonwear_counts` is missing."}
      nonwear_counts: {type: number, minimum: 0, default: 10, description: "The most counts a minute of a watch at rest."}
      max_missing: {type: number, minimum: 0, exclusiveMaximum: 1, default: 0.1, description: "The share of the week's minutes that may be filled in."}
      date_order: &date_order {enum: [day_first, month_first], description: "How to read 03/04/2020, where the dates leave it open."}
      timezone: &timezone {type: string, description: "Such as `Europe/Oslo`. Converts UTC stamps, and moves a watch's clock at daylight-saving changes."}
      distance: *distance
      weight: *weight
      subject_column: *subject_column
      missing_codes: *missing_codes
      decimal: *decimal
      encoding: *encoding
      sheet: *sheet

  ema:
    title: "kind: ema"
    additionalProperties: false
    required: [path, items]
    properties:
      kind: {}
      path: {type: string, minLength: 1, description: "A long table with one row for each prompt."}
      items: {$ref: "#/$defs/names", description: "The columns of answers. Each becomes a modality, named `modality.item`."}
      id: *id
      day: {type: string, description: "The column of dates, weekdays or day numbers. Default: `day`, or else the time stamp's date."}
      prompt: {type: string, description: "The column that numbers a day's prompts. Default: `prompt`, or else the time stamp's hour."}
      timestamp: *timestamp
      schedule: {type: array, minItems: 1, items: {type: string, pattern: "^\\d{1,2}:\\d\\d$"}, description: "The prompts' clock times, such as `[\"09:00\", \"13:00\"]`; each answer goes to the nearest."}
      max_missing: {type: number, minimum: 0, exclusiveMaximum: 1, default: 0, description: "The share of the week's prompts that may be filled in."}
      date_order: *date_order
      timezone: *timezone
      distance: *distance
      weight: *weight
      subject_column: *subject_column
      missing_codes: *missing_codes
      decimal: *decimal
      encoding: *encoding
      sheet: *sheet

  volume:
    title: "kind: volume"
    additionalProperties: false
    required: [path]
    properties:
      kind: {}
      path: {type: string, description: "A pattern with `{subject}`: 3D NIfTI maps in one space."}
      mask: &mask {$ref: "#/$defs/mask", description: "The voxels to analyse. Required, except by `modalink project`."}
      fwhm: &fwhm {type: number, minimum: 0, maximum: 100, default: 0, description: "Gaussian smoothing, in mm."}
      voxel_size: &voxel_size {type: number, minimum: 0.01, maximum: 100, description: "Of the study's one grid, in mm. Default: that of its first image modality."}
      missing: &missing_voxels {enum: [error, drop_subjects], default: error, description: "What to do about NaN inside the mask."}
      distance: *distance
      weight: *weight
      subject_column: *subject_column

  alff:
    title: "kind: alff"
    additionalProperties: false
    required: [path]
    properties:
      kind: {}
      path: {type: string, description: "A pattern with `{subject}`: 4D NIfTI series in one space."}
      tr: {type: number, exclusiveMinimum: 0, description: "In seconds. Default: the BIDS sidecar's, or else the header's."}
      measure: {enum: [amplitude, power], default: amplitude, description: "What is summed over the band."}
      band: {type: array, minItems: 2, maxItems: 2, items: {type: number, minimum: 0}, default: [0.01, 0.08], description: "In Hz."}
      motion: {type: string, description: "A pattern with `{subject}`: motion parameters, for the mean framewise displacement."}
      motion_format: {enum: [fsl, spm, afni, fmriprep], description: "Required with `motion`."}
      mask: *mask
      fwhm: *fwhm
      voxel_size: *voxel_size
      missing: *missing_voxels
      distance: *distance
      weight: *weight
      subject_column: *subject_column

  mask:
    title: mask
    type: object
    additionalProperties: false
    properties:
      path: {type: string, description: "A NIfTI image that is above 0 inside."}
      from: {type: string, description: "Another modality, whose mask is used."}
      threshold: {type: number, minimum: 0, exclusiveMaximum: 1, description: "Keep voxels where the group's mean tissue map is above this."}
      maps: {type: string, description: "With `threshold`, a pattern with `{subject}` for the tissue maps. Default: the modality's own."}

  names:
    type: [string, array]
    items: {type: [string, integer]}
