description: Three feeds become one digest each morning.
values:
  feed1:
    description: The address of an RSS, Atom or JSON feed.
    default: "{{env:FEED1_URL}}"
  feed2:
    description: The address of a second feed.
    default: "{{env:FEED2_URL}}"
  feed3:
    description: The address of a third feed.
    default: "{{env:FEED3_URL}}"
  schedule:
    description: When the digest is sent, as in a crontab.
    default: "0 7 * * *"
  ntfy:
    description: The address of your ntfy topic. Whoever knows it can read the messages, so it comes from the environment.
    default: "{{env:NTFY_URL}}"
  endpoint:
    description: The address of the model's server, such as http://localhost:11434 for Ollama.
    default: ""
  model:
    description: The id of a model on that server, such as qwen3:4b.
    default: ""
  provider:
    description: The API that the server speaks, if it is not OpenAI's, such as anthropic.
    default: ""
