defaults: [transfer, _self_]
name: order
order: true
