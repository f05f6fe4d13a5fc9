"""The calculations behind comparisons of groups, shared by the routes in memory and in the database."""
