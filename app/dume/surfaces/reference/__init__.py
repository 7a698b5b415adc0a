"""The pages of docs/reference/, from the code. `scripts/reference` writes them."""
