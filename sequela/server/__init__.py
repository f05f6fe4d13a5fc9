"""The server: HTTP, and the order in which things happen. `docs/server.md` has its rules."""
