description: A pull request is reviewed file by file, with one comment for a burst of pushes.
values:
  repository:
    description: The only repository to review, as OWNER/NAME. If it is empty, all that send to the webhook are reviewed.
    default: ""
  github:
    description: The address of GitHub's API. On GitHub Enterprise Server it is https://HOST/api/v3.
    default: https://api.github.com
  quiet:
    description: How long the pushes must have stopped before the review begins.
    default: 30s
  endpoint:
    description: The address of the model's server, such as http://localhost:11434 for Ollama.
    default: ""
  model:
    description: The id of a model on that server, such as qwen3:4b.
    default: ""
  provider:
    description: The API that the server speaks, if it is not OpenAI's, such as anthropic.
    default: ""
