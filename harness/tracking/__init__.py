"""The W&B mirror. Study files are the record; everything here is derived from them, outside the training process."""
