name: tick
detector: gazebench.events.Tick
period_ms: 30
