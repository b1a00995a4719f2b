defaults: [transfer, _self_]
name: forecast
measures:
  forecast: gazebench.evaluation.forecast.Forecast
horizon_ms: 200
