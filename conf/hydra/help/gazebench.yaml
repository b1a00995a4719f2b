app_name: gazebench
header: ""
footer: ""
template: |
  gazebench trains a next-token model on one gaze dataset and measures what carries over to another.

    python -m gazebench                                    two simulated datasets; nothing to download
    python -m gazebench dataset=table dataset.root=my_study eval=health
    python -m gazebench dataset=gear target=eyenavgs eval=full
    python -m gazebench dataset=gear task=tokenize
    python -m gazebench -m tokenizer.delta_stride_ms=40,80 seed=0,1,2
    python -m gazebench experiment=regret dataset=gear target=eyenavgs

  Choose from these with group=option. target= takes a dataset, and target_event_interface= an interface.

  $APP_CONFIG_GROUPS
  Any setting can be changed, as in trainer.max_steps=500. Add `--cfg job` to a command to list them all.
