# VQD: the displacement to the next event, in a learnt codebook.
defaults:
  - feature: next_event
  - quantizer: kmeans
  - _self_
name: vq_delta
event_type: false
