"""What the upstream is sent. Nothing here does I/O.

- The *state* is what the entity remembers now.
- *Edits* are all that Dume has added to a conversation. Clients never see them, so they are kept
  in a cache and *replayed* on the next request.
- A *note* is an edit on the newest message. To render *afresh* is to start the edits anew.
- The *window* is the part of the history that is sent, in window mode.
"""
