"""What programs use: `Pipeline`, and the `Processor` that takes frames through it."""
