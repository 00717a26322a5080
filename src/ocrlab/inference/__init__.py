"""Asks models, and keeps their answers. A request goes through `job`, `runner`, `worker` and `store`."""
