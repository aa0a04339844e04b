"""Every format that users bring, each read into a conversation and then a trace."""
