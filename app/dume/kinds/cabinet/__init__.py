"""What an agent carries from one conversation to the next: rules, workflows and handoffs."""
