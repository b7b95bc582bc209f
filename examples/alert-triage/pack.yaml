description: A diagnosis and one page for each incident, and word when it has cleared.
values:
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
