"""MySQL, MariaDB, PostgreSQL and SQLite as read-only sources."""
