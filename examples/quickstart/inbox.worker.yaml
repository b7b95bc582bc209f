# Each file that is dropped into the folder becomes a note.
name: inbox
path: ${folder}
output:
  queue: notes
  hide_kind: note
