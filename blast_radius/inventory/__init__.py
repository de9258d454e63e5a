"""Turns what the engine observed into findings, each attributed to those who can reach it."""
