"""Reading a request: whose it is, who is speaking, and what they ask to have written."""
