# Each file that is dropped into inbox/ becomes a note.
name: inbox
path: inbox
output:
  queue: notes
  hide_kind: note
