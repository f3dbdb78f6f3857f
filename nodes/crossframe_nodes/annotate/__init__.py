"""Drawing what a model found over its picture."""
