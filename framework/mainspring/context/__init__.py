"""The application context: settings, beans, and the starters that declare them."""
