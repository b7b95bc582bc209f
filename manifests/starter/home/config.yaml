# "leather doctor --check" shows every setting and tries the model.
# "leather help settings" says what each one does.

# Any server that speaks OpenAI's chat API. This is Ollama's address.
llm_endpoint: http://localhost:11434
model: qwen3:4b

# Relative paths start at the working directory, not at this file.
agent_dir: AGENT_DIR
state_dir: STATE_DIR
