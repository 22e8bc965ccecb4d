# The MMIVA paper's analysis of UK Biobank images.
# The workflow runs it on a synthetic stand-in. With the real data, copy this file, change the
# paths, and name the phenotypes' columns.
subjects:
  path: phenotypes.csv
  missing_codes: [-1, -3]
  continuous: [age]

modalities:
  gm: {kind: volume, path: "{subject}/gm.nii.gz", fwhm: 10, voxel_size: 3, mask: {threshold: 0.2}}
  fa:
    kind: volume
    path: "{subject}/fa.nii.gz"
    fwhm: 6
    mask: {threshold: 0.4, maps: "{subject}/wm.nii.gz"}
  alff:
    kind: alff
    path: "{subject}/bold.nii.gz"
    measure: power
    motion: "{subject}/motion.par"
    motion_format: fsl
    fwhm: 6
    mask: {from: gm}

fusion:
  components: 20
  phenotypes: [age, sex, reaction_time, alcohol, smoker, "measure_*"]
  confounds: [site]

inference: published
