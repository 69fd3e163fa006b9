"""The hand-written C that every export embeds."""
