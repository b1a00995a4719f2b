"""The YAML config groups, shipped as `gazebench.conf`."""
