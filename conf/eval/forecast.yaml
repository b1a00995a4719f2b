defaults: [transfer, _self_]
name: forecast
measures:
  forecast: gazebench.evaluation.forecast.Forecast
horizon_ms: 200
keep_forecaster: true  # save the model with a head for model.forecast and model.generate
