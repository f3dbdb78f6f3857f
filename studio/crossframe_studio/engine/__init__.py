"""The process that runs the user's nodes, so that one that hangs or crashes takes nothing else with it."""
