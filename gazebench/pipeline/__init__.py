"""One job from objects to results. It can be called from a notebook."""
