description: A personal assistant on Telegram, whose writes wait for a button.
values:
  user:
    description: Your Telegram user id. Nobody else is heard, and nobody has the id 0.
    default: "0"
  telegram:
    description: The address of Telegram's Bot API, or of your own server for it.
    default: https://api.telegram.org
  endpoint:
    description: The address of the model's server, such as http://localhost:11434 for Ollama.
    default: ""
  model:
    description: The id of a model on that server, such as qwen3:4b.
    default: ""
  provider:
    description: The API that the server speaks, if it is not OpenAI's, such as anthropic.
    default: ""
