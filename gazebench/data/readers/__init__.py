"""One module for each file format, named after the dataset that reads any folder of it."""
