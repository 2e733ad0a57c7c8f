"""Sources of documents as the site runs them: the console's pages, and the task that indexes."""
