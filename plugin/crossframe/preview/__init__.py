"""`crossframe preview`. Only `app` and `controls` know of the window: the rest works in any GL context."""
