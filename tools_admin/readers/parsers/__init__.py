"""A module for each format. They run only in a reader's process, never in the site's."""
