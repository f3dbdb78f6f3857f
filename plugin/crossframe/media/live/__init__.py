"""Streams, cameras and screens: reading them in real time, and sending to servers."""
