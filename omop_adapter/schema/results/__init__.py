"""Sequela's own tables. Each module here declares one area's, and `all_results` finds it by being here."""
