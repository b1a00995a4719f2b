"""Tokens and forecasts as samples come. A simulated recording stands in for the tracker."""

import gazebench

recording = gazebench.read("sim_reading", participants=1, duration_s=5)[0]
tracker = zip(recording.time_ms, recording.yaw_deg, recording.pitch_deg, strict=True)

tokens = gazebench.make_tokenizer("recommended").live(interval_ms=1000 / 60)
live = gazebench.load_model("pretrained").live(interval_ms=1000 / 60)
ids = []
for number, (time_ms, yaw_deg, pitch_deg) in enumerate(tracker):  # NaN angles are a lost sample
    ids.extend(tokens.push(time_ms, yaw_deg, pitch_deg))
    live.push(time_ms, yaw_deg, pitch_deg)
    if number % 60 == 59:
        ahead = live.forecast(horizon_ms=200)
        (yaw, pitch), radius = ahead.position_deg[0], ahead.radius_deg(0.9)[0]
        print(f"{len(ids)} tokens. In 200 ms: within {radius:.1f} degrees of ({yaw:.1f}, {pitch:.1f}).")
ids.extend(tokens.finish())
