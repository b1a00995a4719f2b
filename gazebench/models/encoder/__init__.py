"""The gaze encoder: a causal network that reads gaze itself, and learns without labels."""
