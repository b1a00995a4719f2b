# Values reported in "Motion-Based Tokenization for Cross-Dataset Egocentric Gaze Modeling".
# Settings are config keys. `interface.NAME` is the event interface of the dataset NAME.

# A result stands beside a value only when it has these settings, its tokenizer's, and the value's `when`.
required:
  min_events: 20
  model.context_len: 16
  interface.aea: ivt
  interface.ritw: ivt
  event_interface.threshold_deg_s: null
  target_event_interface.threshold_deg_s: null
  event_interface.adapt_to: recording
  target_event_interface.adapt_to: recording
  dataset.resample_hz: null
  dataset.noise_deg: 0
  dataset.rotate_deg: 0
  target.resample_hz: null
  target.noise_deg: 0
  target.rotate_deg: 0
  target.split: test

tokenizers:
  ang_delta: &ang_delta
    {feature: Stride, delta_stride_ms: 80, stride_tolerance_ms: null, interpolate: events, zero_token: true,
     zero_deg: 0.1, quantizer: Grid, grid: [24, 18], range_deg: [60, 45], out_of_range: clip, event_type: true}
  ang_state_and_motion:
    <<: *ang_delta
    state.feature: Position
    state.quantizer: Grid
    state.grid: [24, 18]
    state.range_deg: [48, 36]
    state.event_type: false
  anchor_ang: {feature: Position, quantizer: Grid, grid: [24, 18], range_deg: null, out_of_range: clip, event_type: false}
  spatial_grid_event: {feature: Position, quantizer: Grid, grid: [12, 9], range_deg: null, out_of_range: clip, event_type: true}
  so3_delta:
    {feature: Rotation, zero_token: true, zero_deg: 0.1, quantizer: Polar, rings: 12, sectors: 24,
     angle_only: false, radius_deg: null, out_of_range: token, event_type: true}
  event_only: {feature: Nothing, quantizer: OneBin, event_type: true}
  vq_delta: {feature: NextEvent, zero_token: false, quantizer: KMeans, k: 128, codebook: source, event_type: false}
  continuous: {feature: NextEvent, zero_token: false, quantizer: Standardised, event_type: false}

# A value is marked with each of these that a result does not have: the setting, and what it means.
protocol:
  model.targets: [last, "the paper trains on one target per window (model.targets=last)"]
  model.name: [transformer, "ours is not the default Transformer"]
  eval.split: [test, "the paper scores test data"]
  dataset.exclude: [[], "ours excludes some recordings"]
  target.exclude: [[], "ours excludes some recordings"]
egtea_protocol:
  split.by: [recording, "the paper splits by recording (split.by=recording)"]
  trainer.sampling: [recording, "the paper samples recordings uniformly (trainer.sampling=recording)"]

tables:  # each one's title and caption
  paper:
  - Beside the paper
  - The paper leaves its model's size, budget, splits, I-VT constants and most bins open, so ours may differ there too.
    Marks on its values name the known differences.
  paper_apart:
  - Values that do not compare
  - The paper's values here follow its Figure 1, whose perplexities seem out of reach of a model that sees only the past.
    They do not compare with ours, so neither agreement nor disagreement shows anything.

notes:
  scoring: the paper scores this outside Table 1's protocol, which we use throughout, so the two may not compare
  ivt: the paper's I-VT finds 0.6 events a second on EGTEA and ours about 4.5, so disagreement refutes nothing
  probe: the paper names neither its labels' rules nor its score; ours is macro-F1 on the target
  nested: the paper uses a nested bootstrap (report.bootstrap=nested)
  seed: the paper's value is from one seed

# `pair` is "SOURCE TARGET", or "both" for AEA and RITW pooled. `values` are by tokenizer, then by metric.
# `apart` marks values that do not compare with ours, and `nats` those that are turned into bits.
facts:
  - where: Table 1
    pair: aea ritw
    values:
      ang_delta: {ood/bits: "2.924", regret/reference_bits: "2.290", regret/raw: "0.634", regret/norm_unigram: "0.450", regret/norm_markov: "1.958"}
      vq_delta: {ood/bits: "5.291", regret/reference_bits: "3.672", regret/raw: "1.620", regret/norm_unigram: "2.516", regret/norm_markov: "3.889"}
  - where: Table 1
    pair: ritw aea
    values:
      ang_delta: {ood/bits: "3.529", regret/reference_bits: "3.026", regret/raw: "0.503", regret/norm_unigram: "0.373", regret/norm_markov: "0.265"}
      vq_delta: {ood/bits: "7.342", regret/reference_bits: "6.814", regret/raw: "0.528", regret/norm_unigram: NA, regret/norm_markov: NA}
  - {where: "4.1", pair: aea ritw, apart: true, values: {ang_delta: {ood/degradation: 0.01 ± 0.08}}}
  - {where: "4.1", pair: ritw aea, apart: true, values: {ang_delta: {ood/degradation: 0.09 ± 0.04}}}
  - where: 4.1, 4.2
    pair: both
    apart: true
    values:
      ang_delta: {ood/degradation: 0.05 ± 0.07, order/sensitivity: 0.40 ± 0.10, order/learning_gap: 0.05 ± 0.02}
      ang_state_and_motion: {ood/degradation: 0.15 ± 0.12, order/sensitivity: 0.47 ± 0.11, order/learning_gap: 0.12 ± 0.05}
      spatial_grid_event: {ood/degradation: 0.19 ± 0.22, order/sensitivity: 0.15 ± 0.04}
      anchor_ang: {ood/degradation: 0.21 ± 0.18, order/sensitivity: 0.14 ± 0.04}
      so3_delta: {ood/degradation: 1.30 ± 0.60, order/sensitivity: 0.17 ± 0.12}
  - where: "4.2"
    pair: both
    values:
      ang_delta: {motif/jaccard_2: "0.493", motif/jaccard_3: "0.449"}
      ang_state_and_motion: {motif/jaccard_2: "0.173", motif/jaccard_3: "0.146"}
      anchor_ang: {motif/jaccard_2: "0.031", motif/jaccard_3: "0.003"}
      spatial_grid_event: {motif/jaccard_2: "0.042", motif/jaccard_3: "0.003"}
      so3_delta: {motif/jaccard_2: "0.034", motif/jaccard_3: "0.005"}
  - {where: "4.1", pair: both, notes: [seed], values: {so3_delta: {motif/jaccard_2: "0.054", motif/jaccard_3: "0.002"}}}
  - {where: "4.1", pair: both, notes: [seed], when: {tokenizer.angle_only: true}, values: {so3_delta: {motif/jaccard_2: "0.683", motif/jaccard_3: "0.418"}}}
  - where: "4.2"
    pair: both
    notes: [probe]
    values:
      continuous: {probe/motion_ood_f1: 0.899 ± 0.091, probe/quadrant_ood_f1: 0.625 ± 0.101, probe/reversal_ood_f1: 0.535 ± 0.044}
      ang_delta: {probe/motion_ood_f1: 0.605 ± 0.103, probe/quadrant_ood_f1: 0.481 ± 0.044, probe/reversal_ood_f1: 0.497 ± 0.044}
      vq_delta: {probe/motion_ood_f1: 0.960 ± 0.030, probe/quadrant_ood_f1: 0.267 ± 0.025, probe/reversal_ood_f1: 0.495 ± 0.026}
      spatial_grid_event: {probe/quadrant_ood_f1: 0.270 ± 0.028, probe/reversal_ood_f1: 0.473 ± 0.031}
      event_only: {probe/quadrant_ood_f1: 0.224 ± 0.012, probe/reversal_ood_f1: 0.413 ± 0.029}

  - {where: "4.3", pair: both, apart: true, when: {tokenizer.grid: [12, 9]}, values: {ang_delta: {ood/degradation: 0.03 ± 0.04}}}
  - {where: "4.3", pair: both, apart: true, when: {tokenizer.event_type: false}, values: {ang_delta: {ood/degradation: 0.02 ± 0.07, order/sensitivity: 0.06 ± 0.04}}}

  - {where: "4.4", pair: aea ritw, apart: true, when: {tokenizer.delta_stride_ms: 120, model.context_len: 32}, values: {ang_delta: {ood/ppl: 1.21 ± 0.07}}}
  - {where: "4.4", pair: aea ritw, apart: true, when: {tokenizer.delta_stride_ms: 80, model.context_len: 32}, values: {ang_delta: {ood/ppl: 1.24 ± 0.11}}}
  - {where: "4.4", pair: aea ritw, apart: true, when: {tokenizer.delta_stride_ms: 40, model.context_len: 64}, values: {ang_delta: {ood/ppl: 5.27 ± 1.07}}}
  - {where: "4.4", pair: ritw aea, apart: true, when: {tokenizer.delta_stride_ms: 40, model.context_len: 64}, values: {ang_delta: {ood/ppl: 1.022 ± 0.004}}}
  - {where: "4.4", pair: ritw aea, apart: true, when: {tokenizer.delta_stride_ms: 160}, values: {ang_delta: {ood/ppl: 1.24 ± 0.03}}}
  - {where: "4.4", pair: aea ritw, when: {tokenizer.delta_stride_ms: 40}, nats: true, values: {ang_delta: {source/entropy: "2.43"}}}
  - {where: "4.4", pair: aea ritw, when: {tokenizer.delta_stride_ms: 40}, values: {ang_delta: {source/top10_share: "0.94"}}}
  - {where: "4.4", pair: aea ritw, when: {tokenizer.delta_stride_ms: 120}, nats: true, values: {ang_delta: {source/entropy: "3.29"}}}
  - {where: "4.4", pair: aea ritw, when: {tokenizer.delta_stride_ms: 120}, values: {ang_delta: {source/top10_share: "0.72"}}}

  - {where: "4.5", pair: aea ritw, notes: [scoring], values: {continuous: {ind/mse: 0.64 ± 0.11, ood/mse: 0.16 ± 0.04, ood/degradation: -0.74 ± 0.07, ind/r2: 0.36 ± 0.02, ood/r2: -0.04 ± 0.17}}}
  - {where: "4.5", pair: ritw aea, notes: [scoring], values: {continuous: {ood/mse: 5.37 ± 1.46, ood/degradation: 7.59 ± 2.57, ind/r2: 0.37 ± 0.13, ood/r2: 0.18 ± 0.04}}}
  - {where: "4.5", pair: both, apart: true, values: {vq_delta: {ood/degradation: -0.07 ± 0.10}}}
  - {where: "4.5", pair: both, apart: true, when: {tokenizer.codebook: aea}, values: {vq_delta: {ood/degradation: -0.04 ± 0.14}}}
  - {where: "4.5", pair: both, apart: true, when: {tokenizer.codebook: pooled}, values: {vq_delta: {ood/degradation: 0.03 ± 0.02}}}
  - {where: "4.5", pair: both, when: {tokenizer.codebook: aea}, values: {vq_delta: {motif/jaccard_2: 0.227 ± 0.022, motif/jaccard_3: 0.034 ± 0.011}}}
  - {where: "4.5", pair: both, when: {tokenizer.codebook: pooled}, values: {vq_delta: {motif/jaccard_2: 0.005 ± 0.003, motif/jaccard_3: 0.003 ± 0.000}}}

  - {where: "4.6", pair: aea egtea, when: &native {model.context_len: 8, interface.egtea: native}, values: {ang_delta: {regret/raw: 0.172 ± 0.021}}}
  - {where: "4.6", pair: ritw egtea, when: *native, values: {ang_delta: {regret/raw: 0.297 ± 0.036}}}
  - {where: "4.6", pair: egtea aea, when: *native, values: {ang_delta: {regret/raw: 0.085 ± 0.017, motif/jaccard_2: "0.464", motif/jaccard_3: "0.276", source/tokens: "473,683", source/median_length: "4,090.5", source/entropy: "3.97"}}}
  - {where: "4.6", pair: egtea ritw, when: *native, values: {ang_delta: {regret/raw: -0.015 ± 0.010, motif/jaccard_2: "0.746", motif/jaccard_3: "0.746"}}}
  - {where: "4.6", pair: aea egtea, notes: [ivt], when: &ivt {model.context_len: 8, interface.egtea: ivt}, values: {ang_delta: {regret/raw: 0.578 ± 0.014}}}
  - {where: "4.6", pair: ritw egtea, notes: [ivt], when: *ivt, values: {ang_delta: {regret/raw: 1.268 ± 0.045}}}
  - {where: "4.6", pair: egtea aea, notes: [ivt], when: *ivt, values: {ang_delta: {regret/raw: -0.149 ± 0.061, motif/jaccard_2: "0.648", motif/jaccard_3: "0.381", source/tokens: "61,587", source/median_length: "571", source/entropy: "5.03"}}}
  - {where: "4.6", pair: egtea ritw, notes: [ivt], when: *ivt, values: {ang_delta: {regret/raw: -0.024 ± 0.008, motif/jaccard_2: "0.641", motif/jaccard_3: "0.531"}}}
  - {where: "4.6", pair: aea egtea, when: &frames {model.context_len: 8, interface.egtea: frame_span}, values: {ang_delta: {regret/raw: 1.085 ± 0.017}}}
  - {where: "4.6", pair: ritw egtea, when: *frames, values: {ang_delta: {regret/raw: 1.209 ± 0.071}}}
  - {where: "4.6", pair: egtea aea, when: *frames, values: {ang_delta: {regret/raw: 5.806 ± 0.129, motif/jaccard_2: "0", motif/jaccard_3: "0", source/tokens: "1,125,577", source/median_length: "35", source/top10_share: "0.93"}}}
  - {where: "4.6", pair: egtea ritw, when: *frames, values: {ang_delta: {regret/raw: 6.048 ± 0.125, motif/jaccard_2: "0", motif/jaccard_3: "0"}}}

# AD minus VQD, from section 4.1.
paired:
  aea ritw: "-0.964 [-1.183, -0.756]"
  ritw aea: "0.066 [-0.417, 0.616]"
