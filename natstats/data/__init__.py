"""Files, patches, synthetic images and the registry of data sets."""
