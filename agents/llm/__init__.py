"""Calling a chat model: its endpoint, errors, price, budget and replies."""
