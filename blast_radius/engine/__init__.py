"""A memoised abstract evaluator for the IR. It does no I/O, and knows libraries only through the catalog.

Evaluation is mutually recursive, so these modules import each other whole (`from . import calls`).
"""
