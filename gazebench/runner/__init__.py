"""Config to objects, sweeps and the MLflow mirror. Only this package knows Hydra or MLflow."""
