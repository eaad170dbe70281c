"""The conversation, and its adapters for Telegram and the command line."""
