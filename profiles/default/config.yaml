# Loaded automatically, on top of any other profile.
cores: all
# The plan decides by content what is fresh, and tells Snakemake through time stamps alone.
rerun-triggers: mtime
rerun-incomplete: true
