"""The engine. A frame goes one way through it: file, spec, plan, run."""
