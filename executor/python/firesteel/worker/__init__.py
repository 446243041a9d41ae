"""The processes that run tasks on an executor."""
