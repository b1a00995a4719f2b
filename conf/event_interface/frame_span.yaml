name: frame_span
detector: gazebench.events.FrameSpan
fps: 24  # for recordings without frame numbers
