# Loaded automatically, on top of any other profile.
cores: all
rerun-incomplete: true
