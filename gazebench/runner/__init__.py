"""Config to objects, sweeps and the MLflow mirror. Only this package knows Hydra or MLflow."""

GC_THRESHOLD = 50_000  # at Python's 700, a fifth of importing torch and MLflow goes to the collector
