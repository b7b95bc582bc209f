show leather skills list --skill-source pack
show leather run editor.agent.md -f model.yaml --skill-source pack </dev/null
show leather logs "$(leather get runs -o name)"
