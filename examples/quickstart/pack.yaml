description: A curing, a schedule, a drop folder and a shell tool.
values:
  folder:
    description: The folder in which each new file is a note.
    default: inbox
  schedule:
    description: When the greeter runs.
    default: "@hourly"
  endpoint:
    description: The address of the model's server, such as http://localhost:11434 for Ollama.
    default: ""
  model:
    description: The id of a model on that server, such as qwen3:4b.
    default: ""
  provider:
    description: The API that the server speaks, if it is not OpenAI's, such as anthropic.
    default: ""
