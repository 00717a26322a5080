"""OmniDocBench's official evaluator, run in Docker."""
