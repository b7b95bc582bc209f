description: A daily digest of a Raspberry Pi's health.
values:
  schedule:
    description: When the digest is written, as in a crontab.
    default: "0 7 * * *"
  folder:
    description: Where the digests go.
    default: out
  endpoint:
    description: The address of the model's server, such as http://localhost:11434 for Ollama.
    default: ""
  model:
    description: The id of a model on that server, such as qwen3:1.7b.
    default: ""
  provider:
    description: The API that the server speaks, if it is not OpenAI's, such as anthropic.
    default: ""
