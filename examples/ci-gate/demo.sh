needs curl
export CI_TOKEN=example
serve -f .
show leather wait webhook/ci route/tests route/security
post /webhooks/ci -H "Authorization: Bearer $CI_TOKEN" --data-binary @build.log.txt
answer advise
show leather get curings
