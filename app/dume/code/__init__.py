"""The symbol graph of ingested code. It is derived, and lives in the index file.

It is read from the source and never by running it, so calls by reflection or through a value of
unknown type are guesses or absent. Beyond Python, generics are not instantiated, and overloads
differ only by their number of parameters. Imports are matched to folders by name: `tsconfig.json`,
`go.mod`, Rust workspaces and C# global usings are not followed. A minified file gives only its
module. PL/pgSQL assignments, and foreign keys added by ALTER TABLE, give no edge.
"""
