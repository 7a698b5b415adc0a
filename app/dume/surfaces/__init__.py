"""The doors (HTTP, MCP, the command line and the inspector), and the server behind them."""
