"""The cache, and the plain files that everything is stored in."""
