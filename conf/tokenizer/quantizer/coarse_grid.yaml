# @package tokenizer
defaults: [grid, _self_]
grid: [12, 9]
