"""Keys, checksums and provenance records."""
