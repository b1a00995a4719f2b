# The codes of a small causal VQ-VAE, which is fitted on the training split.
name: learned
events: slow_tick  # unless event_interface= is given; it then refuses any others
every_ms: 105  # no second token in a period, even after a gap within it
channel: gazebench.tokenizers.learned.Learned
quantizer: gazebench.tokenizers.learned.Autoencoder
k: 512
max_steps: 2000  # of its training; little gaze gets fewer
codebook: source  # or pooled, or the name of a dataset
