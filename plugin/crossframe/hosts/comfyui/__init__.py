"""The ComfyUI node `Crossframe`."""
