"""Files to recordings: readers, the simulator and splits."""
