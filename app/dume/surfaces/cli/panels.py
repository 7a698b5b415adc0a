"""How `dume --help` groups the commands, and what it says of those that need telling apart."""

PANELS = {
    "Start here": (
        *("run", "serve", "connect", "doctor"),
        *("set", "get", "state", "remember", "search"),
    ),
    "Facts: one current value for each key": (*("unset", "lock", "pin", "flush", "schema"),),
    "Seeing changes and taking them back": ("history", "undo", "proposals", "bin"),
    "Conversations": ("conversations", "turns", "capture"),
    "Memories and documents": (
        *("ingest", "allow", "query", "forget", "profile", "dream"),
        *("memories", "documents", "cards", "decisions"),
    ),
    "Code": ("context", "zoom", "impact", "view"),
    "Handing work on": ("wake", "handoff", "handoffs", "rules", "workflows"),
    "Entities and their files": (
        "projects",
        "entities",
        "forget-entity",
        "init",
        "sync",
        "export",
        "import",
    ),
    "The server": ("status", "stop", "service", "mcp", "stats", "requests", "keys"),
    "The home": ("backup", "restore", "check", "reindex", "purge", "migrate"),
}
PANEL_OF = {name: title for title, names in PANELS.items() for name in names}

GROUPS = {
    "bin": "Restore or erase what a chat or a model has forgotten.",
    "cards": "File and read pull requests, errors and incidents.",
    "documents": "List and remove what was ingested.",
    "memories": "List, change, pin and link memories.",
    "proposals": "Approve or reject the changes that are held.",
    "rules": "Keep the rules that every conversation is shown.",
    "schema": "Give keys types, singly or by the pack.",
    "workflows": "Keep ways of working, to look up when they apply.",
}
ADVICE = {
    "search": "REST and MCP call it recall.",
    "query": "For a question, use `dume search`.",
}
