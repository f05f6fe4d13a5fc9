"""Every query that Sequela runs, as data. Installed under the name `sequela_sql`."""
