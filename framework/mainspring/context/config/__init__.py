"""Settings: their sources, their layers, and the models that they are bound to."""
