serve -f .
show leather wait lifecycle/digest
show leather trigger lifecycle/digest
await . sh -c 'cat out/status-*.md'
show leather logs lifecycle/digest
show leather get lifecycles
show ls out
