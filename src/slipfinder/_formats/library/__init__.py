"""The formats that are known by their own marks. Each module lists its own as `FORMATS`."""
