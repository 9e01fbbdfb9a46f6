"""From study files to tables, figures and reports. Nothing here imports torch, W&B or Gymnasium."""
