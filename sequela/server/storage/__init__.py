"""The server's connections to the database, and its durable queues."""
