# The functions are those of examples/run.sh.
serve -f .
echo "The export button does nothing." | show leather ingest --kind note --queue inbox
answer notes
