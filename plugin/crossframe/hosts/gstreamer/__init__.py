"""The GStreamer element `crossframe`."""
