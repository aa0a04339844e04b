# Loaded automatically, on top of any other profile.
cores: all
# The plan decides by content what is fresh, and tells Snakemake through time stamps alone.
rerun-triggers: mtime
# A job that outlives a killed Snakemake writes its record, and then its result counts.
ignore-incomplete: true
rerun-incomplete: true
