"""What `watch` and `serve` remember: one SQLite file, whose format docs/service.md gives."""
