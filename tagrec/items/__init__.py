"""Item recommendation: arrays in, scores out. Importing this module loads nothing heavy."""

ITEM_MODELS = ("blend", "plsa", "popular")
