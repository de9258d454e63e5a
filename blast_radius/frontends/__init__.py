"""One package a language: the only code that touches a parser."""
