defaults: [transfer, _self_]
name: order
measures:
  order: gazebench.evaluation.order.Order
