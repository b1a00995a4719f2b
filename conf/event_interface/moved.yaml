name: moved
detector: gazebench.events.Moved
period_ms: 30
move_deg: 2.7
