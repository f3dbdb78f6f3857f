"""From a file to a `Plan`: passes that each turn one immutable graph into the next. See docs/architecture.md."""
