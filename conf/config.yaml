defaults:
  - _self_
  - dataset@target: auto  # before `dataset`, whose choice it refers to
  - dataset: sim_everyday
  - event_interface: ivt
  - event_interface@target_event_interface: same
  - tokenizer: ang_delta
  - model: transformer
  - eval: transfer
  - experiment: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none
  - override hydra/help: gazebench

task: run  # or tokenize; report and sync take dir=; ui serves MLflow
dir: null
dry_run: false  # list the jobs and count the models still to train

seed: 0
direction: forward  # reverse swaps source and target, each with its event interface
source_weights: size  # of several sources in training: size, equal, or a list of numbers
min_events: 20  # shorter sequences are dropped
variant: null  # one of an experiment's `variants`
variants: {}
fallback: {}  # for an experiment's dataset or target: the one to use when none of its own is on disk
objective: null  # the metric that ranks a search's trials; null is the evaluation's answer on the source

model:
  init: null  # a run's folder, or pretrained: the model to fine-tune

split:
  by: participant  # or recording
  seed: 0
  fold: 0  # `all` sweeps folds that together test everyone once
  folds: null  # how many those are; null tests 15% of the people in each fold
  same_people: false  # true if an id in two datasets is one person

trainer:
  max_steps: 2000
  patience: 2  # validations without a gain before stopping; null takes max_steps full batches
  min_gain_bits: 0.01
  threads: 1  # fixed, so that results do not depend on the launcher
  batch_size: 64  # windows; a small dataset gets fewer
  learning_rate: 0.004
  weight_decay: 0.6
  sampling: token  # or recording: what is drawn uniformly
  max_windows_per_recording: null
  accelerator: auto  # or cpu, cuda
  devices: 1  # several share each batch, through DDP
  strategy: auto
  precision: 32-true  # or bf16-mixed; 16-mixed on a GPU
  gradient_clip_val: null
  # Add Lightning's or your own with "+trainer.callbacks=[{_target_:...}]".

report:
  bootstrap: shared  # a jackknife over people; or nested, the paper's, whose intervals are too narrow
  population_std: false

data_root: ${oc.env:GAZEBENCH_DATA,data}
cache_dir: outputs/cache
track: true  # mirror results in MLflow
tracking_uri: null  # null is $MLFLOW_TRACKING_URI, else sqlite:///outputs/mlflow.db
tracking_experiment: gazebench
upload_personal: false  # also upload files that hold participant ids or gaze
ui_port: 5000

hydra:
  job:
    name: gazebench
  output_subdir: null  # each job's config.yaml takes the place of .hydra/
  run:
    dir: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S-%f}
  sweep:
    dir: multirun_sweeps/auto  # "auto" becomes the sweep's name and a digest of its jobs
