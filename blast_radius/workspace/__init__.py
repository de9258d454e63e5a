"""Audits a whole agent set-up. The hook imports from here, so this file imports nothing."""
