"""From what a user names or hands over to a bot. It stands above every kind of bot."""
