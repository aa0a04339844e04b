"""Gives every process of a test the scripted backend, which starts faster than torch."""

import sys

if any("slipfinder" in word or "snakemake" in word for word in sys.orig_argv[1:3]):
    from slipfinder._models.settings import BACKENDS

    BACKENDS["teller"] = "support.teller"
    BACKENDS["careless"] = "support.careless"
