"""The Interactive Shader Format: its JSON header, its size expressions and its two stages."""
