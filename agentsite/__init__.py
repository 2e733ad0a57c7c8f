"""The site itself: settings, commands, accounts, backups and the server."""
