name: transfer
transfer: true  # loss in and out of domain, regret and motifs; stream health is always measured
order: false
probes: false
predictability: false
forecast: false
horizon_ms: 200
split: test  # score validation data while you choose settings
