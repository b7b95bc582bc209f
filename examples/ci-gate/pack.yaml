description: A build log goes to two checks at once, and a gate waits for both.
values:
  wait:
    description: How many seconds the gate waits for the second check.
    default: 600
  endpoint:
    description: The address of the model's server, such as http://localhost:11434 for Ollama.
    default: ""
  model:
    description: The id of a model on that server, such as qwen3:4b.
    default: ""
  provider:
    description: The API that the server speaks, if it is not OpenAI's, such as anthropic.
    default: ""
