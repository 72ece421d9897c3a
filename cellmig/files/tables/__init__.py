"""From a file to a plain table with units. Nothing here knows what the table is about."""
