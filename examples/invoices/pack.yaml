description: PDFs, scans, photos and mail become rows of a CSV file.
values:
  folder:
    description: The folder in which invoices arrive.
    default: inbox
  done:
    description: The folder to which they are then moved.
    default: done
  csv:
    description: The file that gets a row for each.
    default: invoices.csv
  endpoint:
    description: The address of the model's server, such as http://localhost:11434 for Ollama.
    default: ""
  model:
    description: The id of a model on that server, such as qwen2.5vl:3b. It must take pictures.
    default: ""
  provider:
    description: The API that the server speaks, if it is not OpenAI's, such as anthropic.
    default: ""
