"""The server: HTTP, and the order in which things happen. `docs/reference/server.md` has its rules."""
