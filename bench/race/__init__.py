"""The comparison with other frameworks, which scripts/bench runs."""
