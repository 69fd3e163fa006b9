"""What a person should look at in their training data. docs/audit.md describes each check."""
