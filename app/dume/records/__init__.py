"""The one write path.

- A *record* is one thing that a user has stored: a register, a memory, a rule. Its *kind* knows
  how it is laid out.
- A *change* is what someone asks for, as a value. Every door makes changes and nothing else.
- A *commit* judges each change by the policy, applies it, and enters it in the *journal*.
- An *image* is a record as it was before a change. Undo puts images back.
- A *proposal* is a change that is held until a person approves it.
- The *bin* has all of a record that a chat or a model had forgotten.
"""
