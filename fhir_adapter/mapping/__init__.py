"""From typed resources to staging rows. Nothing here touches the database."""
