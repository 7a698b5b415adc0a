"""How far an agent has got, read from its tool calls: to-dos, edited files, and its last words."""
