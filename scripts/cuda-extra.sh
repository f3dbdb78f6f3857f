#!/bin/sh
# Print the extra that fits the NVIDIA driver, or nothing if there is none.
major=$(nvidia-smi --query-gpu=driver_version --format=csv,noheader 2>/dev/null | sed -n '1s/^\([0-9][0-9]*\)\..*/\1/p')
if [ -n "$major" ]; then
    if [ "$major" -ge 580 ]; then echo cuda13; else echo cuda12; fi
fi
