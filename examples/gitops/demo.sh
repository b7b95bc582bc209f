needs git
git init -q -b main
git config user.name demo
git config user.email demo@example.com
git add -A
git commit -qm "Sort issues"
git clone -q --bare . ../config.git
show leather apply -f source.yaml
serve
show leather wait source/config
echo "The app dies on start." | show leather ingest --kind issue --curing triage
answer reply

echo "Use lower case." >>workspace/sorter.agent.md
show sh check.sh main
git commit -qam "Ask for lower case"
show git push -q ../config.git main
show leather trigger source/config
await '^2 +[^ ]+ +Serving' leather rollout history agent/sorter
show leather rollout history agent/sorter
