defaults: [transfer, _self_]
name: forecast
forecast: true
