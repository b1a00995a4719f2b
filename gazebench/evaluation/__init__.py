"""One measure per file, as functions on arrays."""
