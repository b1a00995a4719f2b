defaults: [transfer, _self_]
name: health
transfer: false
