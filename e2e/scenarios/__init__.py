"""Scenarios: each does what a user would do, and checks what a user would see."""
