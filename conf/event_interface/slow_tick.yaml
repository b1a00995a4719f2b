# The events of tokenizer=learned: under 10 a second.
name: slow_tick
detector: gazebench.events.Tick
period_ms: 105  # out of step with the 200 ms forecast queries, so that they flatter nothing
